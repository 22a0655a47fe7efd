"""What one run asks of an index, and what it lends to whoever scans it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from archivespark_py.limits import Limits
from archivespark_py.report import Problem

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, slots=True)
class UrlMatch:
    """A set of URLs. `value` is a URL for `exact` and `prefix`, else a lower-case host name in ASCII."""

    kind: Literal["exact", "prefix", "host", "domain"]
    value: str


@dataclass(frozen=True, slots=True)
class Bounds:
    """What every wanted row is known to satisfy; None where nothing is known.

    Attributes:
        urls: The URL is in at least one of these sets.
        start: The earliest timestamp, 14 digits.
        end: The latest timestamp, 14 digits, inclusive.
    """

    urls: tuple[UrlMatch, ...] | None = None
    start: str | None = None
    end: str | None = None
    statuses: frozenset[int] | None = None
    mimes: frozenset[str] | None = None

    def __and__(self, other: Bounds) -> Bounds:
        return Bounds(
            self.urls or other.urls,
            max(filter(None, (self.start, other.start)), default=None),
            min(filter(None, (self.end, other.end)), default=None),
            self.statuses or other.statuses,
            self.mimes or other.mimes,
        )


def _ignore(_: object) -> None:
    pass


@dataclass(frozen=True, slots=True)
class Scan:
    """One pass over an index. `bounds` and `filters` only allow skipping: the engine filters again.

    Attributes:
        columns: The columns wanted. Others may be left out.
        bounds: For indexes that can seek or be asked.
        filters: Row-wise conditions on the spec's own columns, for formats that Polars can prune.
        stops_early: Whether the run wants only its first rows, so that the first frames should be small.
        report: Takes each problem. Safe to call from any thread.
        progress: Takes a count of stored bytes just gone through.
        map: Like the built-in `map`, lazy and in order, but in worker processes. The function and items must
            pickle. Workers start fastest when the function's module does not import Polars.
        workers: How many calls `map` runs at once.
    """

    columns: frozenset[str]
    bounds: Bounds = field(default_factory=Bounds)
    filters: tuple[pl.Expr, ...] = ()
    stops_early: bool = False
    limits: Limits = field(default_factory=Limits)
    report: Callable[[Problem], None] = _ignore
    progress: Callable[[int], None] = _ignore
    map: Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]] = map
    workers: int = 1
