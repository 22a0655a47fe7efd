"""Engines run a plan. They know nothing of HTML or WARC."""
