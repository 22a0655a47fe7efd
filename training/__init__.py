"""Rebuild and validate the main-text model: `python -m training`."""
