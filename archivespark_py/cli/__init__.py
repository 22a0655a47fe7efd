"""The `archivespark` command."""
