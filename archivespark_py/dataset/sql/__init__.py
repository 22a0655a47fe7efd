"""SQL text as a dataset's steps. Imported on first use, as the parser is slow to load."""
