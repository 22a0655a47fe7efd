import json
import random
import re

import polars as pl
import pytest

from archivespark_py.index import cdx_frames
from archivespark_py.index.cdx_frames import CDX_COLUMNS, CdxParser
from archivespark_py.index.schema import INDEX_SCHEMA
from tests.indexes import DIGEST, LEGEND, cdx_line

COLUMNS = [*INDEX_SCHEMA, *CDX_COLUMNS]
START = f"org,example)/ 20200102030405 http://example.org/ text/html 200 {DIGEST}"
CAPTURE = {
    "surt_url": "org,example)/",
    "timestamp": "20200102030405",
    "url": "http://example.org/",
    "mime": "text/html",
    "status": 200,
    "digest": f"sha1:{DIGEST}",
}
PLACE = {"offset": 20, "filename": "a.warc.gz"}
WHOLE = {"length": 10, **PLACE}
RESOLVED = {"mime": "warc/revisit", "_original_length": 3, "_original_offset": 0, "_original_filename": "b.warc.gz"}
JSON = {"url": "http://example.org/", "mime": "text/html", "status": "200", "digest": DIGEST}
OPENWAYBACK = (
    '{"uri": "http://example.org/", "hsc": 200, "mct": "text/html", "rle": 10, "ref": "warcfile:a.warc.gz#20"}'
)
DIALECTS = {
    f"{START} 10": {"length": 10},
    f"{START} - 20 a.warc.gz": PLACE,
    f"{START} - - 10": {"length": 10},
    f"{START} http://example.org/b A 20 a.warc.gz": {"redirect_url": "http://example.org/b", "meta": "A", **PLACE},
    f"{START} - - 10 20 a.warc.gz": WHOLE,
    f"{START.replace('org,example)/', 'http://example.org/')} - - 20 a.warc.gz <urn:uuid:1>": PLACE,
    f"{START} - 20 a.warc.gz 3 0 b.warc.gz": PLACE | RESOLVED,
    f"{START} - - 20 a.warc.gz 3 0 b.warc.gz": PLACE | RESOLVED,
    f"{START} - - 10 20 a.warc.gz 3 0 b.warc.gz": WHOLE | RESOLVED,
    f"{START} - - 10 20 a.warc.gz - - -": WHOLE,
    f"{START.replace(DIGEST, 'sha1:' + DIGEST.lower())} - - 10 20 a.warc.gz": WHOLE,
    f"{START.replace('org,example)/', 'example.org/')} - - 10 20 a.warc.gz": WHOLE,
    f"{START.replace('html 200', 'html;charset=x -1')} - - 10 20 a.warc.gz": WHOLE | {"status": None},
    f"{START.replace('text/html', 'text/html; charset=x')} - - 10 20 a.warc.gz": WHOLE,
    f"{START.replace('/ text/html', '/a 2 unk')} - - 10 20 a.warc.gz": WHOLE
    | {"url": "http://example.org/a 2", "mime": None},
    f"{START.replace('/ text/html', '/a b -')} - - 10 20 a.warc.gz": WHOLE
    | {"url": "http://example.org/a b", "mime": None},
    f"{START} /a b - 10 20 a.warc.gz": WHOLE | {"redirect_url": "/a b"},
    f"{START} - - 10 20 my 2 crawl.warc": WHOLE | {"filename": "my 2 crawl.warc"},
    f"org,example)/ 20200102030405 {json.dumps(JSON | PLACE | {'length': '10', 'offset': '20'})}": WHOLE,
    f"org,example)/ 20200102030405678 {json.dumps(JSON | WHOLE | {'status': 200, 'recordDigest': 'x'})}": WHOLE,
    f"org,example)/ 20200102030405 {json.dumps(JSON | {'redirect': '/b', 'languages': 'eng'})}": {"redirect_url": "/b"},
    f"org,example)/ 2020 {json.dumps(JSON)}": {"timestamp": "20200101000000"},
    f"(org,example,)/ 2020-01-02T03:04:05Z {DIGEST} response {OPENWAYBACK}": WHOLE,
    f"(org,example,)/ 2020-01-02T03:04:05.5Z revisit {OPENWAYBACK}": WHOLE | {"mime": "warc/revisit", "digest": None},
}


def read(*blocks, columns=COLUMNS):
    """The rows, without their nulls, and the numbers of the lines that were reported."""
    problems = []
    parser = CdxParser("index.cdx", columns, problems.append)
    frame = pl.concat(parser.parse(block.encode(errors="surrogateescape")) for block in blocks)
    parser.finish()
    return [present(row) for row in frame.to_dicts()], sorted(problem.line or 0 for problem in problems)


def present(row):
    return {name: value for name, value in row.items() if value is not None}


@pytest.mark.parametrize("line", DIALECTS)
def test_a_dialect_is_recognised_without_a_legend(line):
    assert read(f"{line}\n{line}") == ([present(CAPTURE | DIALECTS[line])] * 2, [])


def test_dialects_can_be_concatenated_in_any_order_and_cut_anywhere():
    rng = random.Random(1)
    for _ in range(60):
        lines = [LEGEND.strip(), *rng.choices([*DIALECTS, "Error: no such thing", ""], k=12)]
        if rng.random() < 0.5:  # Spaces within fields can only be told from further fields by the legend.
            lines = [line for line in lines[1:] if not re.search("/a |; |my 2", line)]
        cut = rng.randrange(12)
        blocks = ["".join(f"{line}\n" for line in part) for part in (lines[:cut], lines[cut:])]
        columns = rng.choice([COLUMNS, rng.sample(COLUMNS, 2)])
        rows = [(CAPTURE | DIALECTS[line]) for line in lines if line in DIALECTS]
        expected = [present({name: row.get(name) for name in columns}) for row in rows]
        junk = [number for number, line in enumerate(lines, 1) if line.startswith("Error")]
        assert read(*blocks, columns=columns) == (expected, junk), lines


def test_each_legend_holds_until_the_next():
    text = f"{LEGEND}{cdx_line()}CDX g V a e b\na.warc.gz 20 http://example.org/ 192.0.2.7 20200102030405\n"
    rows, problems = read(text, f"b.warc.gz 30 http://example.org/b - 20210102030405\n{LEGEND}{cdx_line(offset=40)}")
    assert [(row["surt_url"], row["filename"], row["offset"]) for row in rows] == [
        ("org,example)/", "a.warc.gz", 20),
        ("org,example)/", "a.warc.gz", 20),
        ("org,example)/b", "b.warc.gz", 30),
        ("org,example)/", "a.warc.gz", 40),
    ]
    assert problems == []


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text.replace("\n", "\n\ufeff", 1),
        lambda text: "\n \n" + text.replace("\n", "\n\n"),
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace(" ", "   "),
        lambda text: text.replace("\n", " \n"),
        str.strip,
    ],
)
@pytest.mark.parametrize("start", [LEGEND, ""])
@pytest.mark.parametrize("line", [cdx_line(), f"org,example)/ 20200102030405 {json.dumps(JSON | WHOLE)}\n"])
def test_an_index_as_people_save_it_reads_like_a_clean_one(saved, start, line):
    assert read(saved(start + line * 3)) == ([CAPTURE | WHOLE] * 3, [])


@pytest.mark.parametrize("columns", [COLUMNS, ["url"], []])
def test_junk_is_reported_by_line_whatever_is_asked_for(columns):
    junk = ["<h1>502 Bad Gateway</h1>\n", "one two three four five six seven eight nine ten eleven\n", START + " -\n"]
    spoilt_status = cdx_line().replace(" 200 ", " html> ")
    rows, problems = read(
        LEGEND + cdx_line(), "".join(junk) + spoilt_status + cdx_line() + START + " - - 1", columns=columns
    )
    assert (len(rows), problems) == (3, [3, 4, 5, 6, 8])


def test_a_spoilt_number_becomes_null():
    text = cdx_line().replace(" 200 ", " html> ") + cdx_line(offset="x20")
    assert read(text) == ([present(CAPTURE | WHOLE | {name: None}) for name in ("status", "offset")], [1, 2])


@pytest.mark.parametrize("junk", ["Traceback", '{"url": "x"', '{"url": "x"} {"url": "y"}', '{"url": "x"},{"url": "y"}'])
def test_junk_between_cdxj_rows_costs_only_its_line(junk):
    line = f"org,example)/ 20200102030405 {json.dumps(JSON)}\n"
    assert read(f"!meta 0 {{}}\n{line}org,example)/ 20200102030405 {junk}\n{line}") == ([CAPTURE] * 2, [3])


def test_bytes_that_are_not_utf8_are_percent_encoded():
    rows, problems = read(cdx_line(path="/caf\udce9") + cdx_line(path="/café"))
    assert ([row["url"] for row in rows], problems) == (["http://example.org/caf%E9", "http://example.org/café"], [])


def test_a_flood_of_junk_is_counted_but_not_listed(monkeypatch):
    monkeypatch.setattr(cdx_frames, "MOST_PROBLEMS_LISTED", 2)
    problems = []
    parser = CdxParser("index.cdx", ["url"], problems.append)
    parser.parse(b"junk\n" * 7)
    parser.finish()
    assert [problem.line for problem in problems] == [1, 2, None]
    assert problems[-1].reason.startswith("5 more")


def test_every_damaged_line_is_returned_or_reported_and_spares_its_neighbours():
    rng = random.Random(2)
    for _ in range(250):
        line = list(rng.choice(list(DIALECTS)))
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(line))
            line[at : at + rng.choice([0, 1, 9])] = rng.choice(
                [" ", "\t", '"', "{", "\0", "\udcff", "-", "9" * 30, ";"]
            )
        good = rng.choice([cdx_line(), f"org,example)/ 20200102030405 {json.dumps(JSON | WHOLE)}\n"])
        text = f"{good}{''.join(line)}\n{good}"
        rows, problems = read(text)
        assert rows[0] == rows[-1] == CAPTURE | WHOLE
        assert set(problems) <= {2}
        assert len(rows) == 3 or (len(rows), problems) == (2, [2]), text
        assert len(read(text, columns=["offset"])[0]) == len(rows), text
