"""Where built indexes and remote reads are kept."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """`$ARCHIVESPARK_CACHE`, else the user's cache folder."""
    if chosen := os.environ.get("ARCHIVESPARK_CACHE"):
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_cache_path

    return user_cache_path("archivespark")
