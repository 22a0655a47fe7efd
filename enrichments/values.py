"""Small steps on other enrichments' values."""

from functools import partial
from typing import Any

from archivespark_py.enrichments.base import Enrichment, Input, as_enrichment, enrichment, unchanged
from archivespark_py.enrichments.decoding import StringContent
from archivespark_py.errors import ArchiveSparkError


@enrichment("lowercase", of=StringContent)
def LowerCase(text: str) -> str:
    """The text in lower case."""
    return text.lower()


@enrichment(())
def _AnyRecord(_record: Any) -> bool:
    return True


def _ancestry(field: Enrichment) -> list[Enrichment]:
    """What a field is derived from, nearest first."""
    source = field.inputs[0] if field.inputs else None
    return [source, *_ancestry(source)] if isinstance(source, Enrichment) else []


def _gather(as_text: bool, _anchor: Any, *values: Any) -> list[Any]:
    return [str(value) if as_text and value is not None else value for value in values]


def _gather_each(as_text: bool, depths: tuple[int, ...], elements: list[Any], *values: Any) -> list[list[Any]]:
    columns = [value if depth else [value] * len(elements) for depth, value in zip(depths, values, strict=True)]
    return [_gather(as_text, None, *row) for row in zip(*columns, strict=True)]


def _gathered(fields: list[Enrichment], as_text: bool, anchor: Enrichment) -> Enrichment:
    """The fields' values, under `anchor` in the lineage: once, or for each of its elements."""
    if not anchor.depth:
        return enrichment((), of=(_present(anchor), *fields))(partial(_gather, as_text))
    while not anchor.each:
        anchor = _ancestry(anchor)[0]
    if anchor.depth > 1:
        raise ArchiveSparkError("Values cannot go inside a list of lists. Use .map on the outer list's elements.")
    gather = partial(_gather_each, as_text, tuple(field.depth for field in fields))
    rows = enrichment((), of=(_present(_ancestry(anchor)[0]), *fields))(gather)
    return _Unchanged.of_each(rows)


def _present(source: Enrichment) -> Enrichment:
    """The source, without the cost of turning its tree into markup."""
    return enrichment((), of=source, live=True)(unchanged) if source.export else source


_Unchanged = enrichment((), of=_AnyRecord)(unchanged)


def Values(name: str, *fields: Input) -> Enrichment:
    """A list of other enrichments' values, under the input that they share. Values of mixed types become text."""
    if not isinstance(name, str) or not fields:
        raise ArchiveSparkError("Values needs a name and then enrichments, as in Values('pair', Language, Hash).")
    sources = [as_enrichment(field) for field in fields]
    shared = set.intersection(*({step.key for step in _ancestry(source)} for source in sources))
    anchor = next((step for step in _ancestry(sources[0]) if step.key in shared), _AnyRecord)
    types = {source.returns for source in sources}
    as_text = len(types) > 1 or not types <= {bool, bytes, float, int, str}
    dtype = list[str] if as_text else list[types.pop()]  # type: ignore[misc]
    return enrichment(name, of=anchor, dtype=dtype, adapt=partial(_gathered, sources, as_text))(unchanged)
