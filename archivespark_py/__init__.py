"""Query web archives index first."""
