"""Tables of counts that take a condition on their keys to the captures, so that fewer are read."""

from collections.abc import Callable, Collection
from typing import Self

import polars as pl

from archivespark_py.columns import DEFINITIONS
from archivespark_py.dataset import Dataset
from archivespark_py.dataset.selecting import Selecting
from archivespark_py.plan.expressions import is_row_wise
from archivespark_py.plan.slots import CAPTURE


class Counts(Dataset):
    """A dataset whose filters on the counted captures apply before the counting. Other steps end that."""

    _recipe: tuple[Dataset, Callable[[Dataset], Dataset], Collection[str]] | None = None

    @classmethod
    def of(cls, captures: Dataset, count: Callable[[Dataset], Dataset], keys: Collection[str]) -> Self:
        """`keys` are the columns that `captures` and `count(captures)` have in common."""
        table = count(captures)
        counts = cls(table._query, table._scope, table._engine, table._settings, captures)
        counts._recipe = captures, count, keys
        return counts

    def _kept(self, rows: Selecting, conditions: list[pl.Expr]) -> Self:
        if not self._recipe or not all(map(is_row_wise, conditions)) or rows is not self:
            return super()._kept(rows, conditions)
        captures, count, keys = self._recipe
        early = [condition for condition in conditions if _is_about_captures(condition, keys)]
        late = [condition for condition in conditions if not _is_about_captures(condition, keys)]
        result = self.of(captures.filter(early), lambda some: count(some).filter(late), keys)
        result._parent = self
        return result


def _is_about_captures(condition: pl.Expr, keys: Collection[str]) -> bool:
    names = condition.meta.root_names()
    return bool(names) and all(
        _is_about_captures(DEFINITIONS[name].expression, keys)
        if name in DEFINITIONS
        else name in keys or name.startswith(CAPTURE)
        for name in names
    )
