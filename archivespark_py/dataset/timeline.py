"""Methods that look at each URL's captures over time."""

from dataclasses import replace
from typing import Self

import polars as pl

from archivespark_py.columns import defined, of_capture
from archivespark_py.dataset.arguments import Value, Values, as_expressions
from archivespark_py.dataset.core import Core
from archivespark_py.dates import DateLike, period_of, start_of
from archivespark_py.enrichments.base import enrichment
from archivespark_py.enrichments.comparisons import difference
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.formats.digests import EMPTY_DIGESTS
from archivespark_py.plan.row_steps import Filter
from archivespark_py.plan.slots import Slot, new_id
from archivespark_py.plan.steps import STARTS_GROUP, Pick, Slots, Window, ascending

type By = Values | None

_PERIOD_DIGITS = {"year": 4, "month": 6, "day": 8, "hour": 10, "minute": 12}


class Timeline(Core):
    """Captures belong together if their URLs are equal. `by="surt_url"` also joins `http`, `https` and `www.`."""

    def latest(self, *, by: By = None) -> Self:
        """Keep the last capture of each URL."""
        return self._one("latest", self._keys(by), self._timestamp, descending=True)

    def earliest(self, *, by: By = None) -> Self:
        """Keep the first capture of each URL."""
        return self._one("earliest", self._keys(by), self._timestamp)

    def closest(self, date: DateLike, *, by: By = None) -> Self:
        """Keep the capture of each URL that is nearest in time. A year, month or day means its first moment."""
        distance = (of_capture("datetime") - start_of(period_of(date))).abs()
        return self._one(f"closest to {date}", self._keys(by), self._scope.row_wise(defined("distance", distance)))

    def one_per(self, period: str, *, by: By = None) -> Self:
        """Keep the first capture of each URL in each `year`, `quarter`, `month`, `week`, `day`, `hour` or `minute`."""
        if (name := str(period).strip().lower()) in _PERIOD_DIGITS:
            start = of_capture("timestamp").str.head(_PERIOD_DIGITS[name])
        elif name in ("quarter", "week"):
            start = of_capture("datetime").dt.truncate(f"1{name[0]}")
        else:
            raise ArchiveSparkError(
                f"one_per({period!r}) is no period. Use {', '.join(_PERIOD_DIGITS)}, quarter or week."
            )
        return self._one("earliest", (*self._keys(by), self._scope.row_wise(defined(name, start))), self._timestamp)

    def changes(self, column: Value | None = None, *, by: By = None) -> Self:
        """Keep each URL's first capture, and those that differ from the one before.

        With no column, digests are compared, and no archive is opened. With one, its values are, and the columns
        `added` and `removed` list the sentences, or the elements of a list, that came and went.
        """
        keys, order = self._keys(by), (self._timestamp, *self._scope.identity)
        is_first = pl.col(STARTS_GROUP)
        if column is None:
            digest = of_capture("digest")
            # A not-modified revisit has no digest of the content, and by its nature repeats the one before.
            repeats = of_capture("is_revisit") & (digest.is_null() | digest.is_in(EMPTY_DIGESTS))
            value = self._scope.row_wise(defined("digest", pl.when(~repeats).then(digest.fill_null(""))))
            last = pl.coalesce(value.column, pl.when(is_first).then(pl.lit(""))).forward_fill().shift()
            changed = (value.column == "") | value.column.ne_missing(last)
            changed &= value.column.is_not_null()
        else:
            value = self._scope.row_wise(column)
            changed = value.column.ne_missing(value.column.shift())
        made = Slot(new_id("changed"), pl.Boolean())
        steps = [Window(keys, order, value, changed | is_first, made)]
        scope = self._scope
        if column is not None:
            before = Slot(new_id("before"), value.dtype, value.cost)
            steps.append(Window(keys, order, value, pl.when(~is_first).then(value.column.shift()), before))
            compared = enrichment("difference", of=pl.struct("now", "before"))(difference).col.struct
            both = replace(scope, visible={"now": value, "before": before})
            outputs, _ = both.resolve([compared.unnest()])
            scope = replace(scope, visible={**scope.visible, **dict(outputs)})
        return self._then(*steps, Filter(made, object()), scope=scope)

    @property
    def _timestamp(self) -> Slot:
        return self._scope.row_wise(of_capture("timestamp"))

    def _keys(self, by: By) -> Slots:
        return tuple(map(self._scope.row_wise, as_expressions([of_capture("url") if by is None else by])))

    def _one(self, name: str, keys: Slots, first: Slot, descending: bool = False) -> Self:
        return self._then(Pick(name, keys, ((first, descending), *ascending(self._scope.identity))))
