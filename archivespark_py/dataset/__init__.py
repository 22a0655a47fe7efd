"""`Dataset`: what users call. Each file here holds one group of its methods."""

from typing import TYPE_CHECKING, Any

from archivespark_py.dataset.looking import Looking
from archivespark_py.dataset.other_spellings import OUR_SPELLING
from archivespark_py.dataset.querying import Querying
from archivespark_py.dataset.timeline import Timeline


class Dataset(Looking, Querying, Timeline):
    """The captures of a web archive, with the steps asked of them so far. Make one with `load`.

    A dataset is immutable and lazy: a method that returns a dataset only adds to a plan. Looking, handing over and
    saving run it, on the index as far as possible, and then on each selected record once.
    """

    if not TYPE_CHECKING:  # or a type checker would accept any attribute

        def __getattr__(self, name: str) -> Any:
            if name in OUR_SPELLING:
                # Without a `name`, Python adds no guess of its own.
                raise AttributeError(f"A dataset has no '{name}'. Use {OUR_SPELLING[name]}.", name=None)
            return object.__getattribute__(self, name)
