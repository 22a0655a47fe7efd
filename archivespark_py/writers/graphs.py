"""Directed graphs for Gephi, networkx and igraph: GEXF 1.3 and GraphML."""

import shutil
import tempfile
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from hashlib import md5
from typing import BinaryIO, ClassVar

import polars as pl

from archivespark_py.errors import ArchiveSparkError
from archivespark_py.writers.base import Writer
from archivespark_py.writers.plain_values import as_text

_ENDS = (("src_domain", "dest_domain"), ("src", "dest"), ("src", "image_url"), ("source", "target"))
_ATTRIBUTE_NAMES = {"count": "weight", "crawl_date": "crawlDate"}
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
_NOT_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{FFFE}\x{FFFF}]"
_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


def graph_columns(columns: list[str]) -> dict[str, str]:
    """The column for each edge's source, its target, and then each of its attributes, by the name in the file."""
    ends = next((pair for pair in _ENDS if set(pair) <= set(columns)), None)
    if not ends:
        raise ArchiveSparkError(
            f"A graph needs the two ends of each edge, and the columns are {', '.join(columns)}. "
            "Name them source and target, as in select(source='host', target=...), or derive webgraph or domain_graph."
        )
    names = {name: new for name, new in _ATTRIBUTE_NAMES.items() if new not in columns}
    others = {names.get(name, name): name for name in columns if name not in ends}
    return {"⟨source⟩": ends[0], "⟨target⟩": ends[1]} | others


class GraphWriter(Writer):
    """Takes frames as `graph_columns` lays them out. A node's id is the MD5 of its label."""

    _NODE: ClassVar[str]
    _BETWEEN: ClassVar[str]
    _END: ClassVar[str]

    def write(self, frames: Iterable[pl.DataFrame], sink: BinaryIO) -> None:
        nodes: set[str] = set()
        count = 0
        with tempfile.TemporaryFile() as edges:  # all nodes come before the first edge
            for number, frame in enumerate(frames):
                types = {name: _type_of(name, dtype) for name, dtype in list(frame.schema.items())[2:]}
                if not number:
                    sink.write((_DECLARATION + self._start(types)).encode())
                frame = as_text(frame)
                labels = pl.concat(frame.get_columns()[:2]).unique(maintain_order=True)
                ids = {label: md5(label.encode(), usedforsecurity=False).hexdigest() for label in labels}
                new = pl.DataFrame([row for row in ids.items() if row[0] not in nodes], ["label", "id"], orient="row")
                nodes.update(ids)
                _write_lines(new, pl.format(self._NODE, "id", _escaped(pl.col("label"))), sink)
                source, target = (pl.nth(end).replace_strict(ids, return_dtype=pl.String) for end in (0, 1))
                opening = pl.format('<edge id="{}" source="{}" target="{}"', pl.row_index() + count, source, target)
                values = {name: _escaped(pl.nth(at)) for at, name in enumerate(types, 2)}
                _write_lines(frame, pl.concat_str(opening, *self._edge(values), ignore_nulls=True), edges)
                count += frame.height
            sink.write(self._BETWEEN.encode())
            edges.seek(0)
            shutil.copyfileobj(edges, sink)
        sink.write(self._END.encode())

    @abstractmethod
    def _start(self, types: Mapping[str, str]) -> str:
        """All that stands before the first node."""

    @abstractmethod
    def _edge(self, values: Mapping[str, pl.Expr]) -> list[pl.Expr]:
        """The pieces of an edge after its ends. A null one is left out."""


class GexfWriter(GraphWriter):
    extension = ".gexf"
    _NODE = '<node id="{}" label="{}"/>'
    _BETWEEN = "</nodes>\n<edges>\n"
    _END = "</edges>\n</graph>\n</gexf>\n"

    def _start(self, types: Mapping[str, str]) -> str:
        declared = "".join(
            f'<attribute id="{at}" title="{_escaped_name(name)}" type="{kind}"/>\n'
            for at, (name, kind) in enumerate(types.items())
            if name != "weight"
        )
        return (
            '<gexf xmlns="http://gexf.net/1.3" version="1.3">\n<graph mode="static" defaultedgetype="directed">\n'
            f'<attributes class="edge">\n{declared}</attributes>\n<nodes>\n'
        )

    def _edge(self, values: Mapping[str, pl.Expr]) -> list[pl.Expr]:
        weight = [pl.format(' weight="{}"', values["weight"])] if "weight" in values else []
        others = [
            pl.format(f'<attvalue for="{at}" value="{{}}"/>', value)
            for at, (name, value) in enumerate(values.items())
            if name != "weight"
        ]
        return [*weight, pl.lit("><attvalues>"), *others, pl.lit("</attvalues></edge>")]


class GraphMlWriter(GraphWriter):
    extension = ".graphml"
    _NODE = '<node id="{}"><data key="label">{}</data></node>'
    _BETWEEN = ""
    _END = "</graph>\n</graphml>\n"

    def _start(self, types: Mapping[str, str]) -> str:
        declared = "".join(
            f'<key id="e{at}" for="edge" attr.name="{_escaped_name(name)}" attr.type="{kind}"/>\n'
            for at, (name, kind) in enumerate(types.items())
        )
        return (
            '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
            f'<key id="label" for="node" attr.name="label" attr.type="string"/>\n{declared}'
            '<graph edgedefault="directed">\n'
        )

    def _edge(self, values: Mapping[str, pl.Expr]) -> list[pl.Expr]:
        data = (pl.format(f'<data key="e{at}">{{}}</data>', value) for at, value in enumerate(values.values()))
        return [pl.lit(">"), *data, pl.lit("</edge>")]


def _type_of(name: str, dtype: pl.DataType) -> str:
    if dtype.is_numeric():
        return "long" if dtype.is_integer() and name != "weight" else "double"
    return "boolean" if dtype == pl.Boolean else "string"


def _escaped(text: pl.Expr) -> pl.Expr:
    return text.str.replace_many(_ENTITIES).str.replace_all(_NOT_IN_XML, "\ufffd")


def _escaped_name(name: str) -> str:
    return str(pl.select(_escaped(pl.lit(name))).item())


def _write_lines(frame: pl.DataFrame, line: pl.Expr, sink: BinaryIO) -> None:
    if frame.height:
        frame.select(line).write_csv(sink, include_header=False, quote_style="never")
