import hashlib
from io import BytesIO

import networkx as nx
import polars as pl
import pytest

from archivespark_py import ArchiveSparkError, WebArchive, load
from archivespark_py.writers.graphs import GexfWriter, GraphMlWriter
from tests.archives import response

READERS = {"gexf": nx.read_gexf, "graphml": nx.read_graphml}


def edges(graph, *attributes):
    label = dict(graph.nodes(data="label"))
    return sorted((label[a], label[b], *map(data.get, attributes)) for a, b, data in graph.edges(data=True))


@pytest.mark.parametrize("writer", [GexfWriter(), GraphMlWriter()])
def test_awkward_labels_come_back(writer):
    odd = '<a> & "b" {}\t\n]]>é'
    frame = pl.DataFrame({"s": [odd, "c", "\x01"], "t": ["c", odd, "c"], 'n"{}': [odd, None, "x"], "size": [1, 2, 3]})
    writer.write([frame.clear(), frame.head(1), frame.slice(1)], file := BytesIO())
    graph = READERS[writer.extension[1:]](BytesIO(file.getvalue()))
    assert edges(graph, 'n"{}', "size") == [(odd, "c", odd, 1), ("c", odd, None, 2), ("\ufffd", "c", "x", 3)]
    assert file.getvalue().count(b"<node ") == 3


@pytest.mark.parametrize("format", READERS)
def test_domain_graph_keeps_each_days_edge(warc, tmp_path, format):
    link = b'<a href="http://b.org/">b</a>'
    archive = WebArchive(warc(response(when="2019", body=link), response(when="2020", body=link * 2)))
    assert archive.domain_graph().save(tmp_path / f"g.{format}").written == 2
    graph = READERS[format](tmp_path / f"g.{format}")
    assert graph.is_directed()
    assert hashlib.md5(b"b.org").hexdigest() in graph
    assert edges(graph, "crawlDate", "weight") == [
        ("example.org", "b.org", "20190101", 1),
        ("example.org", "b.org", "20200101", 2),
    ]


@pytest.mark.parametrize("format", READERS)
def test_a_row_without_an_end_is_no_edge(warc, tmp_path, format):
    load(warc(response())).select(source="url", target="redirect_url").save(tmp_path / f"g.{format}")
    assert len(READERS[format](tmp_path / f"g.{format}")) == 0


def test_a_table_without_ends_is_refused(warc, tmp_path):
    with pytest.raises(ArchiveSparkError, match="Name them source and target"):
        load(warc(response())).save_as_gexf(tmp_path / "g.gexf")
