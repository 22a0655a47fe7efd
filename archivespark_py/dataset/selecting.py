"""Methods that choose rows."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import polars as pl

from archivespark_py.columns import ERROR, of_capture
from archivespark_py.dataset.arguments import Value, Values, as_expression, as_expressions, flattened
from archivespark_py.dataset.shaping import Shaping
from archivespark_py.enrichments.base import as_enrichment
from archivespark_py.enrichments.comparisons import is_not_empty, is_true
from archivespark_py.errors import ArchiveSparkError
from archivespark_py.plan.expressions import conjuncts
from archivespark_py.plan.row_steps import Filter
from archivespark_py.plan.sampling import below_fraction, sample_rank
from archivespark_py.plan.steps import Head, Pick, ascending
from archivespark_py.predicates import valid_page

type Condition = pl.Expr | str


class Selecting(Shaping):
    def filter(self, *conditions: Condition | Iterable[Condition], **equal: Any) -> Self:
        """Keep the rows where every condition is true.

        A condition is an expression, a predicate or SQL text; `status=200` is short for `col("status") == 200`.
        """
        rows, given = self._conditions(conditions, equal)
        return self._kept(rows, [part for condition in given for part in conjuncts(condition)])

    def discard(self, *conditions: Condition | Iterable[Condition], **equal: Any) -> Self:
        """Keep exactly the rows that `filter` would drop."""
        rows, given = self._conditions(conditions, equal)
        self._kept(rows, given)  # refuses what is no condition
        return self._kept(rows, [~pl.all_horizontal(given or True).fill_null(False)])

    def _conditions(self, conditions: Iterable[Any], equal: dict[str, Any]) -> tuple[Selecting, list[pl.Expr]]:
        """This dataset with any further columns that SQL text needs, and the conditions as expressions on it."""
        rows: Selecting = self
        given = []
        for condition in flattened(conditions):
            if isinstance(condition, str):
                from archivespark_py.dataset.sql.clauses import conditions_in

                rows, parts = conditions_in(condition, rows)
                given += parts
            elif isinstance(condition, bool):
                raise ArchiveSparkError(f"The condition is just {condition}. To compare an enrichment, use its .col.")
            else:
                given.append(as_expression(condition))
        for name, value in equal.items():
            if isinstance(value, list | tuple | set):
                given.append(pl.col(name).is_in(list(value), nulls_equal=True))
            else:
                given.append(pl.col(name).is_null() if value is None else pl.col(name) == value)
        return rows, given

    def _kept(self, rows: Selecting, conditions: list[pl.Expr]) -> Self:
        outputs, steps = rows._scope.resolve(conditions)
        for _, slot in outputs:
            if slot.dtype not in (None, pl.Boolean, pl.Null):
                raise ArchiveSparkError(f"'{slot.label}' is {slot.dtype}, not true or false. Compare it with a value.")
        origin = object()
        scope = replace(self._scope, tested=(*self._scope.tested, *(slot for _, slot in outputs)))
        return self._derived(rows._query.then(*steps, *(Filter(slot, origin) for _, slot in outputs)), scope)

    def keep_valid_pages(self) -> Self:
        """Keep HTML pages with status 200, and revisits of them. Uses the index alone.

        A page has an HTML media type, or a URL that ends in `htm` or `html`, and is no `robots.txt`. A capture
        without a status, such as a `resource` record, counts if its type is HTML.
        """
        possible, confirmed = valid_page()
        return self.filter(possible).filter(confirmed)

    def head(self, n: int = 10) -> Self:
        """Keep the first rows. The run stops as soon as it has them."""
        if not isinstance(n, Integral) or n < 0:
            raise ArchiveSparkError(f"head({n!r}) needs a number of rows. Pass 0 or more.")
        return self._then(Head(int(n)))

    def sample(
        self,
        n: int | float | None = None,
        seed: int = 0,
        by: Values = (),
        *,
        fraction: float | None = None,
    ) -> Self:
        """Keep a random sample that is the same on every run, engine and release.

        Args:
            n: How many rows; a float is a `fraction`.
            seed: Another seed gives another sample.
            by: Columns. Each of their groups gives `n` rows, or its fraction, rounded up.
            fraction: The chance of each row, from 0 to 1.
        """
        given = [value for value in (n, fraction) if value is not None]
        is_count = fraction is None and isinstance(n, Integral)
        if len(given) != 1 or not isinstance(given[0], Real) or not 0 <= given[0] <= (given[0] if is_count else 1):
            raise ArchiveSparkError(
                "sample needs a number of rows, as in sample(100), or a fraction, as in sample(0.01)."
            )
        size = int(given[0]) if is_count else float(given[0])
        keys, steps = self._scope.resolve(as_expressions([by]))
        rank = sample_rank(self._scope.identity, seed)
        if isinstance(size, float) and not keys:
            return self._then(Filter(below_fraction(rank, size), object()))
        order = ascending((rank, *self._scope.identity))
        return self._then(*steps, Pick(f"sample {size}", tuple(slot for _, slot in keys), order, size))

    def distinct(self, *columns: Values) -> Self:
        """Keep one row for each value of these columns, or of all: the first as sorted, else the first archived."""
        keys, steps = self._scope.resolve(as_expressions(columns) or [pl.all()])
        order = (*self._scope.order, *ascending(self._scope.identity))
        return self._then(*steps, Pick("one row", tuple(slot for _, slot in keys), order))

    def distinct_value(self, value: Value) -> Self:
        """Keep one row for each value of an enrichment. To choose which, `sort` first."""
        return self.distinct(value)

    def filter_exists(self, value: Value) -> Self:
        """Keep the rows where an enrichment or column is not null."""
        return self.filter(as_expression(value).is_not_null())

    def filter_non_empty(self, value: Value) -> Self:
        """Keep the rows where an enrichment or column is neither null nor an empty text, list or mapping."""
        return self.filter(as_enrichment(as_expression(value)).map("nonEmpty", is_not_empty).col)

    def filter_value(self, value: Value, function: Callable[[Any], object]) -> Self:
        """Keep the rows where `function` of an enrichment or column is true. It is not called on nulls."""
        return self.filter(as_enrichment(as_expression(value)).map("filter", function).map("isTrue", is_true).col)

    def filter_no_exception(self) -> Self:
        """Keep the rows whose record was read and whose enrichments did not fail."""
        return self.filter(of_capture(ERROR).is_null())

    filterValue, filterExists, filterNonEmpty = filter_value, filter_exists, filter_non_empty
    filterNoException, distinctValue, keepValidPages = filter_no_exception, distinct_value, keep_valid_pages
