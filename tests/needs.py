"""Parts that a machine may lack."""

import os

import pytest


def need(present, what):
    """Skip the test without it; in CI, where nothing may skip, fail."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
