import gzip
import random
import re
from itertools import accumulate

import pytest

import archivespark_py as asp
from archivespark_py.errors import RecordError
from archivespark_py.formats.archive import is_archive
from archivespark_py.formats.compression import Gunzip
from tests.archives import URL, gzipped, response
from tests.containers import (
    CONTAINERS,
    arc_record,
    fetch,
    filedesc,
    index,
    payload_of,
    payloads,
    random_body,
    saved,
)

BODIES = [b"<p>one</p>", b"<p>two</p>", b"<p>three</p>"]
RECORDS = [response(f"{URL}{number}", body=body) for number, body in enumerate(BODIES)]


def with_length_off_by(change, record):
    return re.sub(
        rb"Content-Length: (\d+)", lambda old: b"Content-Length: %d" % (int(old[1]) + change), record, count=1
    )


def test_cut_off_and_empty_files_are_reported_also_from_the_cache(tmp_path):
    saved(tmp_path, gzipped(*RECORDS)[:-20], "cut.warc.gz")
    saved(tmp_path, b"", "empty.warc.gz")
    for _ in range(2):
        records = asp.load(tmp_path).select("payload")
        with pytest.warns(asp.ArchiveWarning):
            assert records.to_polars()["payload"].to_list() == BODIES[:2]
        cut, empty = records.report.problems
        assert (cut.filename, cut.offset, empty.filename) == (
            "cut.warc.gz",
            len(gzipped(*RECORDS[:2])),
            "empty.warc.gz",
        )
        assert "cut off" in cut.reason


@pytest.mark.parametrize("where", [0, 5, 40, -30, -8, -4])
@pytest.mark.parametrize("which", [0, 1, 2])
def test_corrupt_member_costs_only_its_record(tmp_path, which, where):
    members = [bytearray(gzipped(record)) for record in RECORDS]
    members[which][where : (where + 4) or None] = b"\xff" * 4
    if where == 5:  # Those bytes are only a time.
        members[which][10:14] = b"\xff" * 4
    path = saved(tmp_path, b"".join(members))
    assert is_archive(path.read_bytes())
    assert payloads(path) == BODIES[:which] + BODIES[which + 1 :]
    assert [problem.offset for problem in index(path)[1]] == [sum(map(len, members[:which]))]


def test_damage_inside_a_skipped_body_is_found_at_fetch(tmp_path):
    data = bytearray(gzipped(response(body=random.Random(1).randbytes(90_000)), RECORDS[1]))
    data[50_000] ^= 1
    damaged, intact = payloads(saved(tmp_path, data))
    assert ("corrupt" in str(damaged), intact) == (True, BODIES[1])


def test_damaged_member_is_not_swallowed_by_a_neighbour_of_the_same_size(tmp_path):
    members = [gzipped(response(f"{URL}{n}", body=random.Random(n).randbytes(5000))) for n in range(3)]
    rows, problems = index(saved(tmp_path, members[0] + b"\0" + members[1][1:] + members[2]))
    assert ([row["url"] for row in rows], [p.offset for p in problems]) == ([URL + "0", URL + "2"], [len(members[0])])


def test_records_archived_in_a_corrupt_member_are_not_taken_for_ours(tmp_path):
    member = bytearray(gzip.compress(response(body=gzipped(*RECORDS[1:])), 0))
    member[-8] ^= 1
    assert payloads(saved(tmp_path, member + gzipped(RECORDS[0]))) == BODIES[:1]


@pytest.mark.parametrize("container", ["plain", "gzip", "gzip stream", "zstd"])
@pytest.mark.parametrize("change", [-40, -3, -1, 1, 2, 4, 7, 100, 10**12])
@pytest.mark.parametrize("which", [1, 2])
def test_wrong_length_is_flagged_and_costs_nothing(tmp_path, container, change, which):
    records = [with_length_off_by(change, one) if n == which else one for n, one in enumerate(RECORDS)]
    path = saved(tmp_path, CONTAINERS[container](records))
    rows, (problem,) = index(path)
    assert "states a length" in problem.reason
    assert problem.offset == (rows[which]["offset"] or 0)
    assert payloads(path, asp.Limits(payload_bytes=10**13)) == BODIES


def test_wrong_length_that_nothing_can_put_right_gives_no_payload(warc):
    unvouched = with_length_off_by(-3, response(warc={"WARC-Payload-Digest": None}))
    doubtful, intact = payloads(warc(unvouched, RECORDS[1], name="a.warc"))
    assert ("states a length" in str(doubtful), intact) == (True, BODIES[1])


def test_wrong_length_of_an_archived_warc_does_not_bring_its_records_out(warc):
    outer = with_length_off_by(-3, response(body=b"".join(RECORDS) + b"tail"))
    assert payloads(warc(outer, RECORDS[0], name="a.warc")) == [b"".join(RECORDS) + b"tail", BODIES[0]]


def test_changed_byte_in_a_plain_warc_is_reported(tmp_path):
    records = asp.load(saved(tmp_path, b"".join(RECORDS).replace(b"two", b"tw0"))).select("payload")
    with pytest.warns(asp.ArchiveWarning, match="digest"):
        records.to_polars()
    assert [problem.offset for problem in records.report.problems] == [len(RECORDS[0])]


@pytest.mark.parametrize("field", [b"WARC-Type", b"WARC-Record-ID", b"WARC-Date", b"WARC-Target-URI"])
def test_headers_of_two_records_that_run_together_give_no_row(tmp_path, field):
    first, second, third = RECORDS
    spliced = first[: first.index(b"Content-Type")] + second[second.index(field) :]
    path = saved(tmp_path, third + spliced + third)
    assert payloads(path) == [BODIES[2], BODIES[2]]
    assert [(problem.offset, "run together" in problem.reason) for problem in index(path)[1]] == [(len(third), True)]


def test_header_that_is_only_repeated_is_no_damage(tmp_path):
    path = saved(tmp_path, response(body=b"kept", warc={"warc-target-uri": f"<{URL}>", "WARC-TYPE": "Response"}))
    assert (payloads(path), index(path)[1]) == ([b"kept"], [])


def test_arc_record_with_a_damaged_line_is_reported(tmp_path):
    path = saved(tmp_path, filedesc() + arc_record(URL, b"lost").replace(b" ", b"?", 3) + arc_record(URL, b"kept"))
    assert (payloads(path), len(index(path)[1])) == ([b"kept"], 1)


def test_oversized_headers_cost_only_their_record(warc):
    path = warc(response(warc={"X": "x" * 9000}), response(http={"X": "x" * 9000}), RECORDS[0])
    limits = asp.Limits(header_bytes=5000)
    assert ["Limits.header_bytes" in problem.reason for problem in index(path, limits)[1]] == [True, True]
    refused, intact = payloads(path, limits)
    assert ("Limits.header_bytes" in str(refused), intact) == (True, BODIES[0])
    assert len(payloads(path)) == 3


def damage(rng, data):
    """The damaged bytes, and the range of the original ones that was touched."""
    start = rng.randrange(len(data))
    end = min(start + rng.choice([1, 16, 300, 5000]), len(data))
    match rng.choice(["overwrite", "zero", "remove", "insert", "cut"]):
        case "overwrite":
            return data[:start] + rng.randbytes(end - start) + data[end:], start, end
        case "zero":
            return data[:start] + bytes(end - start) + data[end:], start, end
        case "remove":
            return data[:start] + data[end:], start, end
        case "insert":
            return data[:start] + rng.randbytes(end - start) + data[start:], start, start + 1
    return data[:start], start, len(data)


def check_damaged_archive(seed, folder):
    rng = random.Random(seed)
    container = rng.choice(["plain", "gzip", "gzip", "lz4", "zstd", "gzip stream", "gzip blocks"])
    bodies = {f"{URL}{n}": random_body(rng, nested=False) for n in range(rng.randint(1, 8))}
    records = [response(url, body=body) for url, body in bodies.items()]
    pack = CONTAINERS[container]
    data, start, end = damage(rng, whole := pack(records))
    path = saved(folder, data, f"{seed}.bin")
    is_archive(data)
    rows, problems = index(path)
    right, reported = set(), bool(problems)
    for row, found in zip(rows, fetch(path, rows), strict=True):
        payload = payload_of(found)
        if isinstance(payload, RecordError) or found.doubts:
            assert isinstance(payload, RecordError) or container in ("plain", "zstd") or payload in bodies.values()
            reported = True
        elif payload == bodies.get(row["url"]):
            right.add(row["url"])
        else:  # Nothing guards the headers of these two, so a URL or the name of a digest may have changed.
            assert container in ("plain", "zstd") or problems
            reported = True
    if container in ("plain", "gzip", "lz4", "zstd"):
        ends = list(accumulate(len(pack([one])) for one in records))
        intact = {
            url for url, first, last in zip(bodies, [0, *ends], ends, strict=False) if last <= start or first >= end
        }
        assert intact <= right
        if len(whole) - len(data) == end - start and {start, end} <= {0, *ends}:
            return  # What is left is a sound archive.
    assert reported or len(right) == len(bodies) or (data == whole[: len(data)] != whole and container != "gzip")
    path.unlink()


@pytest.mark.parametrize("first_seed", range(0, 600, 100))
def test_damaged_archives_give_no_wrong_payload_and_lose_nothing_silently(tmp_path, first_seed):
    for seed in range(first_seed, first_seed + 100):
        check_damaged_archive(seed, tmp_path)


@pytest.mark.parametrize("container", ["plain", "gzip"])
@pytest.mark.parametrize("change", [1, 2, 3, 4])
def test_length_that_takes_in_the_closing_line_ends_is_put_right_by_the_http_length(tmp_path, container, change):
    faulty = with_length_off_by(
        change, response(body=b"text", http={"Content-Length": 4}, warc={"WARC-Payload-Digest": None})
    )
    path = saved(tmp_path, CONTAINERS[container]([faulty, RECORDS[0]]))
    assert (payloads(path), len(index(path)[1])) == ([b"text", BODIES[0]], 1)


@pytest.mark.parametrize("container", ["plain", "gzip"])
@pytest.mark.parametrize("start", [bytes(200_000), b"A line that a download left here.\n" * 20], ids=["zeros", "text"])
def test_records_after_a_damaged_start_are_read(tmp_path, container, start):
    records = asp.load(saved(tmp_path, start + CONTAINERS[container](RECORDS), "crawl.warc")).select("payload")
    with pytest.warns(asp.ArchiveWarning):
        assert records.to_polars()["payload"].to_list() == BODIES


def test_arc_record_with_a_short_or_no_date_is_kept(tmp_path):
    path = saved(tmp_path, filedesc() + arc_record(URL, b"a", when="19961104") + arc_record(URL, b"b", when="-"))
    rows, problems = index(path)
    assert ([row["timestamp"] for row in rows], len(problems)) == (["19961104000000", None], 1)
    assert payloads(path) == [b"a", b"b"]


def test_cut_members_do_not_each_run_through_all_the_rest(tmp_path, monkeypatch):
    cut = gzip.compress(response(body=b"text " * 12_000), compresslevel=0)[:500]
    path, fed, decompress = saved(tmp_path, cut * 300 + gzipped(*RECORDS)), [], Gunzip.decompress
    monkeypatch.setattr(
        Gunzip, "decompress", lambda self, data, most: fed.append(len(data)) or decompress(self, data, most)
    )
    rows, problems = index(path)
    assert [row["url"] for row in rows[-3:]] == [f"{URL}{number}" for number in range(3)]
    assert len(problems) >= 300
    assert sum(fed) < 100 * path.stat().st_size


def test_archive_that_was_gzipped_twice_is_named_as_such(tmp_path):
    with pytest.raises(asp.ArchiveSparkError, match="gzipped twice"):
        asp.load(saved(tmp_path, gzip.compress(gzipped(*RECORDS * 20))))


def test_junk_after_an_empty_body_is_not_taken_for_it(tmp_path):
    path = saved(tmp_path, response(body=b"") + b"junk " * 99 + RECORDS[0])
    assert (payloads(path), len(index(path)[1])) == ([b"", BODIES[0]], 1)
