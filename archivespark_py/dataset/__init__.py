"""`Dataset`: what users call. Each file here holds one group of its methods."""

from archivespark_py.dataset.looking import Looking
from archivespark_py.dataset.querying import Querying
from archivespark_py.dataset.timeline import Timeline


class Dataset(Looking, Querying, Timeline):
    """The captures of a web archive, with the steps asked of them so far. Make one with `load`.

    A dataset is immutable and lazy: a method that returns a dataset only adds to a plan. Looking, handing over and
    saving run it, on the index as far as possible, and then on each selected record once.
    """
