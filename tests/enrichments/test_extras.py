import pytest

from archivespark_py import ArchiveSparkError
from archivespark_py.enrichments.extras import optional_library


def test_a_missing_library_gives_the_command_that_installs_it():
    with pytest.raises(ArchiveSparkError, match=r"Article cannot import absent.*'archivespark-py\[article\]'"):
        optional_library("absent", needed_by="Article", extra="article")
