"""The index: its columns, building and caching it, and resolving revisits."""
