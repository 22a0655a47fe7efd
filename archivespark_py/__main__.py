"""`python -m archivespark_py` is the `archivespark` command."""

from archivespark_py.cli.main import command

raise SystemExit(command())
