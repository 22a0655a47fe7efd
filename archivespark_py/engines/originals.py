"""Attaches to each selected revisit the index row of its original."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace

import polars as pl

from archivespark_py.engines.fetching import ORIGINAL, warc_headers
from archivespark_py.engines.lazy_source import lazy_source
from archivespark_py.engines.run import Run
from archivespark_py.engines.scanning import Prepare, index_rows, scan_for
from archivespark_py.engines.spool import Spool
from archivespark_py.enrichments.shipping import pack
from archivespark_py.formats.digests import EMPTY_DIGESTS
from archivespark_py.formats.record import Headers
from archivespark_py.index.revisits import find_originals, likely_originals
from archivespark_py.index.scan import Scan
from archivespark_py.index.schema import OWN_TEXTS, REVISIT_MIME
from archivespark_py.plan.query import index_schema
from archivespark_py.plan.slots import CAPTURE, Original
from archivespark_py.specs.base import DataSpec

IS_REVISIT = pl.col(CAPTURE + "mime").eq_missing(REVISIT_MIME)
_HELD_ROWS = 200_000
_HEADERS_AT_ONCE = 500


class Originals:
    """Looks revisits up in the unfiltered index. While that is small, one scan of it serves the whole run.

    With `stops_early`, the index is read only as far as needed to settle the revisits at hand.
    """

    _holds_start = True

    def __init__(self, spec: DataSpec, run: Run, stops_early: bool) -> None:
        self._spec, self._run, self._stops_early = spec, run, stops_early
        self._schema = index_schema(spec)
        self._start = run.whole_indexes.get(id(spec), pl.DataFrame(schema=self._schema))
        self._is_whole = id(spec) in run.whole_indexes
        self._rest = index_rows(spec, replace(scan_for(run, self._schema), stops_early=stops_early))

    def attach(self, selection: Spool | Iterable[pl.DataFrame], wanted: Original | None) -> Iterator[pl.DataFrame]:
        """Add `wanted`, from the index alone; or, with none, the whole row to fetch, as `ORIGINAL`.

        A spool takes one look-up. A stream takes one per frame, and none before its first revisit is reached.
        """
        name = wanted.id if wanted else ORIGINAL
        if isinstance(selection, Spool):
            originals = self.find(selection.lazy(), wanted)
            for frame in selection:
                count = frame.select(IS_REVISIT.sum()).item()
                yield attached(frame, originals.head(count), name)
                originals = originals.slice(count)
            return
        for frame in selection:
            first = frame.select(IS_REVISIT.arg_true().first()).item()
            for part in (frame.head(first), frame.slice(first)) if first else (frame,):
                yield attached(part, self.find(part.lazy(), wanted), name)

    def find(self, rows: pl.LazyFrame, wanted: Original | None) -> pl.DataFrame:
        """A row for each revisit among the rows."""
        columns = [slot.label for slot in wanted.inputs] if wanted else list(self._schema)
        chosen = rows.filter(IS_REVISIT).select(pl.col(CAPTURE + name).alias(name) for name in columns)
        revisits = chosen.with_columns(OWN_TEXTS).collect()
        if revisits.is_empty():
            return revisits
        while self._holds_start and not self._is_whole and self._start.height < _HELD_ROWS:
            if self._stops_early and self._start.height:
                found = likely_originals(revisits, lambda _: self._start.lazy().select(columns))
                settled = (found["digest"] == revisits["digest"]) & ~found["digest"].is_in(EMPTY_DIGESTS)
                if settled.fill_null(False).all():
                    return found
            self._read_further()

        def index(digests: pl.Series | None) -> pl.LazyFrame:
            return (self._start.lazy() if self._is_whole else self._streamed_index(digests)).select(columns)

        self.close()
        if not self._is_whole and not self._stops_early:
            self._holds_start, self._start = False, self._start.clear()
        return likely_originals(revisits, index) if wanted else find_originals(revisits, index, self._read_headers)

    def whole_index(self) -> pl.DataFrame | None:
        """Unless it is too large to hold."""
        while self._holds_start and not self._is_whole and self._start.height < _HELD_ROWS:
            self._read_further()
        return self._start if self._is_whole else None

    def _read_further(self) -> None:
        enough = 2 * self._start.height
        for frame in self._rest:
            self._start = self._start.vstack(frame)
            if self._start.height > min(enough, _HELD_ROWS):
                return
        self._is_whole = True
        self._run.whole_indexes[id(self._spec)] = self._start

    def _streamed_index(self, digests: pl.Series | None) -> pl.LazyFrame:
        def rows(columns: list[str], condition: pl.Expr | None, limit: int | None) -> Generator[pl.DataFrame]:
            assert limit is None
            scan = scan_for(self._run, {*columns, *(() if condition is None else condition.meta.root_names())})
            wanted = pl.lit(True) if condition is None else condition
            with closing(self._index_rows(scan, lambda frame: frame.filter(wanted).select(columns))) as frames:
                yield from frames

        return lazy_source(self._schema, rows)

    def _index_rows(self, scan: Scan, prepare: Prepare) -> Generator[pl.DataFrame]:
        return index_rows(self._spec, scan, prepare)

    def _read_headers(self, revisits: pl.DataFrame) -> list[Headers | None]:
        limits = self._run.settings.limits
        requests = (
            (pack(self._spec.reader(part)), part.to_dicts(), limits) for part in revisits.iter_slices(_HEADERS_AT_ONCE)
        )
        return [headers for part in self._run.crew.map(warc_headers, requests) for headers in part]

    def close(self) -> None:
        self._rest.close()


def attached(frame: pl.DataFrame, originals: pl.DataFrame, name: str) -> pl.DataFrame:
    """`originals` has a row for each revisit of the frame, all null for an orphan."""
    found = pl.when(pl.any_horizontal(pl.all().is_not_null())).then(pl.struct(pl.all()))
    positions = frame.select(pl.when(IS_REVISIT).then(IS_REVISIT.cum_sum() - 1)).to_series()
    return frame.with_columns(originals.select(found.alias(name)).to_series().gather(positions))
