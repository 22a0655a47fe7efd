"""Displays: plain functions from values to HTML for a notebook, or to text for a terminal. None needs JavaScript."""
