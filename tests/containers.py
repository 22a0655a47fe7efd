"""Records packed in every container, and ways to read them back without starting workers."""

import bz2
import gzip
import lzma
import random
from compression import zstd
from itertools import pairwise

import lz4.frame

from archivespark_py.errors import RecordError
from archivespark_py.formats.archive import Archive
from archivespark_py.formats.archive_reader import ArchiveReader
from archivespark_py.index import build
from archivespark_py.index.scan import Scan
from archivespark_py.index.schema import INDEX_SCHEMA
from archivespark_py.limits import Limits
from archivespark_py.storage.files import describe
from tests.archives import gzipped, http_head, record, response

COLUMNS = frozenset(INDEX_SCHEMA | build.BUILT_COLUMNS)
LIMITS = Limits()


def with_dictionary(records, compressed=False):
    samples = [response(f"http://example.org/{n}", body=b"sample %d" % n) for n in range(200)]
    dictionary = zstd.train_dict(samples, 2000)
    content = zstd.compress(dictionary.dict_content) if compressed else dictionary.dict_content
    frames = b"".join(zstd.compress(one, zstd_dict=dictionary) for one in records)
    return b"\x5d\x2a\x4d\x18" + len(content).to_bytes(4, "little") + content + frames


def in_blocks(records, size=700):
    """Gzip members of one size, whatever the records are, as bgzip writes them."""
    data = b"".join(records)
    return gzipped(*(data[start:end] for start, end in pairwise(range(0, len(data) + size, size))), b"")


ONE_BY_ONE = {
    "plain": b"".join,
    "gzip": lambda records: gzipped(*records),
    "lz4": lambda records: b"".join(lz4.frame.compress(one, content_checksum=True) for one in records),
    "zstd": lambda records: b"".join(map(zstd.compress, records)),
    "zstd in two frames": lambda records: b"".join(zstd.compress(r[:50]) + zstd.compress(r[50:]) for r in records),
    "zstd with dictionary": with_dictionary,
    "zstd with compressed dictionary": lambda records: with_dictionary(records, compressed=True),
}
TOGETHER = {
    "gzip stream": lambda records: gzipped(b"".join(records)),
    "gzip blocks": in_blocks,
    "zstd stream": lambda records: zstd.compress(b"".join(records)),
    "lz4 stream": lambda records: lz4.frame.compress(b"".join(records)),
    "xz stream": lambda records: lzma.compress(b"".join(records), preset=0),
    "bzip2 stream": lambda records: bz2.compress(b"".join(records)),
}
CONTAINERS = ONE_BY_ONE | TOGETHER


def arc_record(url, body, version=1, when="20010203040506"):
    block = http_head() + body
    extra = " 200 - - 0 crawl.arc" if version == 2 else ""
    return f"{url} 192.0.2.1 {when} text/html{extra} {len(block)}\n".encode() + block + b"\n"


def filedesc():
    block = b"1 0 Test\nURL IP-address Archive-date Content-type Archive-length\n\n"
    return b"filedesc://crawl.arc 0.0.0.0 20010203040506 text/plain %d\n" % len(block) + block + b"\n"


def request(url, when="2020", method="GET", body=b"", content_type=None, warc=None):
    headers = f"Content-Type: {content_type}\r\nContent-Length: {len(body)}\r\n" if content_type else ""
    return record("request", url, when, f"{method} / HTTP/1.1\r\nHost: h\r\n{headers}\r\n".encode() + body, warc)


def random_body(rng: random.Random, nested=True):
    size = rng.choice([0, 5, 300, 3000, 3000, 40_000])
    inner = [response(f"http://inner.example/{n}", body=rng.randbytes(rng.choice([20, 2000]))) for n in range(3)]
    bodies = [
        rng.randbytes(size),
        b"<p>%d</p>\r\n\r\n" % rng.getrandbits(30) * (size // 15),
        gzip.compress(b"x" * size),
    ]
    return rng.choice(bodies + [b"".join(inner), gzipped(*inner)] * nested)


def index(path, limits=LIMITS, **options):
    """The rows of an archive, and its problems."""
    problems = []
    scan = Scan(COLUMNS, limits=limits, report=problems.append, **options)
    frames = build.scan((Archive(path.name, describe(str(path))),), scan)
    return [row for frame in frames for row in frame.to_dicts()], problems


def fetch(path, rows, limits=LIMITS):
    return list(ArchiveReader({path.name: Archive(path.name, describe(str(path)))})(rows, limits))


def payload_of(found):
    """The payload, or the error in its place."""
    try:
        return found if isinstance(found, RecordError) else found.payload
    except RecordError as error:
        return error


def payloads(path, limits=LIMITS):
    return [payload_of(found) for found in fetch(path, index(path, limits)[0], limits)]


def saved(folder, data, name="crawl.bin"):
    (folder / name).write_bytes(data)
    return folder / name
