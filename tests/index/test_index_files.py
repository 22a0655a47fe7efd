import gzip
import random
from compression import zstd
from itertools import repeat

import pytest

from archivespark_py import ArchiveSparkError, ArchiveWarning, has_domain, has_url, has_url_prefix, load
from archivespark_py.formats import line_blocks as blocks
from archivespark_py.index import index_files
from tests.indexes import LEGEND, cdx_line, zipnum

LINES = sorted(cdx_line(f"site{n // 10:02}.org", f"/{n % 10}", offset=n) for n in range(300))


def offsets(dataset):
    return sorted(dataset.to_polars()["offset"])


@pytest.mark.parametrize("compress", [bytes, gzip.compress, zstd.compress])
def test_concatenated_indexes_are_read_whole_whatever_their_order(tmp_path, monkeypatch, compress):
    monkeypatch.setattr(index_files, "_BLOCK_SIZE", 5000)
    monkeypatch.setattr(blocks, "_READ_SIZE", 700)
    path = tmp_path / "no-extension"
    path.write_bytes(b"".join(compress((LEGEND + "".join(LINES[n::2])).encode()) for n in (1, 0)))
    assert offsets(load(path)) == list(range(300))
    assert offsets(load(path).filter(has_domain("site07.org"))) == list(range(70, 80))


def test_junk_is_reported_by_file_and_line_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(index_files, "_BLOCK_SIZE", 5000)
    monkeypatch.setattr(blocks, "_READ_SIZE", 700)
    path = tmp_path / "index.cdx"
    path.write_text("".join([LEGEND, *LINES[:250], "disk full\n", *LINES[250:]]))
    records = load(path)
    with pytest.warns(ArchiveWarning, match="disk full"):
        assert records.count() == 300
    assert [(problem.filename, problem.line) for problem in records.report.problems] == [(str(path), 252)]


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress])
def test_a_cut_off_index_gives_its_whole_lines_and_is_reported(tmp_path, compress):
    path = tmp_path / "index.cdx"
    path.write_bytes(compress("".join(LINES[:100]).encode()) + compress("".join(LINES[100:]).encode())[:-200])
    with pytest.warns(ArchiveWarning, match="cut off"):
        found = load(path).to_polars()
    assert 100 <= found.height < 300
    assert (found["offset"].to_list(), set(found["filename"])) == (list(range(found.height)), {"a.warc.gz"})


def test_a_damaged_gzip_member_costs_only_its_own_lines(tmp_path):
    first, second, third = (gzip.compress("".join(LINES[at : at + 100]).encode()) for at in (0, 100, 200))
    path = tmp_path / "index.cdx.gz"
    path.write_bytes(first + second[:40] + bytes(16) + second[56:] + third + bytes(512))
    with pytest.warns(ArchiveWarning, match="damaged"):
        assert offsets(load(path)) == [*range(100), *range(200, 300)]


def test_blocks_end_at_line_ends_and_lose_nothing():
    rng = random.Random(1)
    for _ in range(300):
        pieces = [bytes(rng.choices(b"ab\r\n", k=rng.randrange(9))) for _ in range(8)]
        found = list(blocks.line_blocks(pieces, repeat(rng.randint(1, 20))))
        assert [line for block in found for line in block.splitlines(True)] == b"".join(pieces).splitlines(True)


def test_an_endless_line_is_reported_and_not_held(tmp_path, monkeypatch):
    monkeypatch.setattr(index_files, "_BLOCK_SIZE", 5000)
    monkeypatch.setattr(blocks, "LONGEST_LINE", 1 << 20)
    path = tmp_path / "index.cdx"
    path.write_text(LINES[0] + "x" * (3 << 20) + "\n" + LINES[1])
    with pytest.warns(ArchiveWarning, match="longer than 1 MiB"):
        assert offsets(load(path)) == [0, 1]


@pytest.mark.parametrize("as_json", [False, True])
def test_zipnum_is_counted_once_through_its_summary_or_its_folder(tmp_path, as_json):
    summary, shard = zipnum(LINES, "cdx-00000.gz", 7, as_json)
    (tmp_path / "cluster.idx").write_text(summary)
    (tmp_path / "cdx-00000.gz").write_bytes(shard)
    assert offsets(load(tmp_path)) == offsets(load(tmp_path / "cluster.idx")) == list(range(300))


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        (has_domain("site15.org"), range(150, 160)),
        (has_url_prefix("http://site14.org/"), range(140, 150)),
        (has_url("http://site14.org/7"), [147]),
        (has_domain("site14.org", "site15.org"), range(140, 160)),
    ],
)
def test_zipnum_reads_only_the_blocks_that_a_filter_needs(tmp_path, condition, expected):
    summary, shard = zipnum(LINES, "cdx-00000.gz", 7)
    starts = [int(line.split("\t")[2]) for line in summary.splitlines()]
    first, last = starts[19], starts[23]  # Lines 133 to 160.
    (tmp_path / "cluster.idx").write_text(summary)
    (tmp_path / "cdx-00000.gz").write_bytes(b"x" * first + shard[first:last] + b"x" * (len(shard) - last))
    assert offsets(load(tmp_path / "cluster.idx").filter(condition)) == list(expected)


def test_zipnum_that_is_not_sorted_is_read_whole(tmp_path):
    summary, shard = zipnum(LINES[::-1], "index.cdx.gz", 7)
    (tmp_path / "index.idx").write_text(summary)
    (tmp_path / "index.cdx.gz").write_bytes(shard)
    assert offsets(load(tmp_path).filter(has_domain("site15.org"))) == list(range(150, 160))


def test_zipnum_shards_are_found_through_the_loc_file(tmp_path):
    summary, shard = zipnum(LINES, "part-a", 7)
    (tmp_path / "all.summary").write_text(summary)
    with pytest.raises(ArchiveSparkError, match=r"shard 'part-a'.*\.loc"):
        load(tmp_path / "all.summary")
    (tmp_path / "shards").mkdir()
    (tmp_path / "shards/a.gz").write_bytes(shard)
    (tmp_path / "all.loc").write_text("part-a\tgone.gz\tshards/a.gz\n")
    assert load(tmp_path / "all.summary").count() == load(tmp_path).count() == 300


def test_a_loc_file_leads_out_of_its_folder_only_to_gzip_files(tmp_path):
    summary, shard = zipnum(LINES, "part-a", 7)
    (folder := tmp_path / "index").mkdir()
    (folder / "all.summary").write_text(summary)
    (folder / "all.loc").write_text("part-a\t../elsewhere\n")
    (tmp_path / "elsewhere").write_text("a private note\n")
    with pytest.raises(ArchiveSparkError, match="shard 'part-a'"):
        load(folder / "all.summary")
    (tmp_path / "elsewhere").write_bytes(shard)
    assert load(folder / "all.summary").count() == 300
