"""Paths and URLs: listing, ranged reads and whole-or-nothing writes."""
