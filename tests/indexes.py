"""Builders of index files, independent of the library."""

import gzip
import io
import json
import zipfile
from itertools import batched

from cdxj_indexer.main import write_cdx_index

LEGEND = " CDX N b a m s k r M S V g\n"
DIGEST = "HCHVDRUSN7WDGNZFJES2Y4KZADQ6KINN"


def cdx_line(host="example.org", path="/", when="20200102030405", offset=20, filename="a.warc.gz"):
    key = ",".join(host.split(".")[::-1])
    return f"{key}){path} {when} http://{host}{path} text/html 200 {DIGEST} - - 10 {offset} {filename}\n"


def index_of(*archives, **options):
    """What cdxj-indexer writes: sorted CDXJ, or CDX with `cdx11=True`."""
    text = io.StringIO()
    write_cdx_index(text, [str(path) for path in archives], {"sort": True} | options)
    return text.getvalue()


def zipnum(lines, shard, per_block, as_json=False):
    """The summary's text and the shard's bytes."""
    summary = f'!meta 0 {{"format": "cdxj-gzip-1.0", "filename": "{shard}"}}\n' if as_json else ""
    data = b""
    for number, block in enumerate(batched(lines, per_block, strict=False), 1):
        member = gzip.compress("".join(block).encode())
        start = " ".join(block[0].split(" ")[:2])
        if as_json:
            summary += f"{start} {json.dumps({'offset': len(data), 'length': len(member)})}\n"
        else:
            summary += f"{start}\t{shard}\t{len(data)}\t{len(member)}\t{number}\n"
        data += member
    return summary, data


def write_zip(path, members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as package:
        for name, content in members.items():
            package.writestr(name, content)
    return path
