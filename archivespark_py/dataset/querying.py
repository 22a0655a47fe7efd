"""SQL on a dataset."""

from typing import Self

from archivespark_py.dataset.scope import Scope
from archivespark_py.dataset.selecting import Selecting


class Querying(Selecting):
    def sql(self, query: str) -> Self:
        """The result of a `SELECT` on this dataset, which is the table `records`; for Common Crawl also `ccindex`.

        `*` means the visible columns; the others, such as `domain` and `title`, exist where they are named. Conditions
        on the index run before any payload is read.

        Example:
            records.sql("SELECT domain, count(*) FROM records WHERE title ILIKE '%radio%' GROUP BY 1")
        """
        from archivespark_py.dataset.sql.steps import queried
        from archivespark_py.dataset.sql.syntax import parsed, within_depth

        with within_depth():
            result = queried(parsed(query), self)
        scope = result._scope
        return self._derived(result._query, Scope(scope.visible, identity=scope.identity, order=scope.order))
