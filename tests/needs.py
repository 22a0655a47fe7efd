"""Parts that a machine may lack."""

import os
import shutil
from importlib.util import find_spec

import pytest


def need(present, what):
    """Skip the test without it; in CI, where nothing may skip, fail."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def need_for(code):
    """What an example needs, going by the names in it."""
    if "SparkSession" in code:
        need(shutil.which("java"), "Java")
    if "Entities" in code:
        need(find_spec("en_core_web_sm"), "the spaCy model en_core_web_sm")
