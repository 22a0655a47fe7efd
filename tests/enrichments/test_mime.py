import io
import struct
import wave
import zipfile
from collections import Counter

import pytest

import archivespark_py as asp
from archivespark_py.enrichments import DetectedMime

OFFICE = "application/vnd.openxmlformats-officedocument"


def zipped(name, text):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr(name, text)
    return data.getvalue()


def office_file(main_part):
    return zipped("[Content_Types].xml", f'<Types><Override ContentType="{main_part}"/></Types>')


def compound_file(stream):
    """A header, one sector of the allocation table, and a directory with one empty stream."""
    free, end = 0xFFFFFFFF, 0xFFFFFFFE

    def entry(name, kind, child):
        spelled = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBB3I36xIQ", spelled, len(spelled), kind, 1, free, free, child, end, 0)

    header = struct.pack("<8s16x5H6x", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", 0x3E, 3, 0xFFFE, 9, 6)
    header += struct.pack("<10I", 0, 1, 1, 0, 4096, end, 0, end, 0, 0)
    table = struct.pack("<2I", 0xFFFFFFFD, end)
    directory = entry("Root Entry", 5, 1) + entry(stream, 2, free)
    return header.ljust(512, b"\xff") + table.ljust(512, b"\xff") + directory.ljust(512, b"\0")


def silence():
    with wave.open(data := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(100))
    return data.getvalue()


@pytest.mark.parametrize(
    ("body", "mime"),
    [
        (b"", None),
        (b"a,b\n1,2\n", "text/plain"),
        (b".x { color: red }", "text/plain"),
        (b"<!-- note -->\n<!DOCTYPE html><HTML>", "text/html"),
        ("\ufeff<html><p>Hi".encode("utf-16-le"), "text/html"),
        (b'<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml">', "application/xhtml+xml"),
        (b'<?xml version="1.0"?><urlset/>', "application/xml"),
        (b'<svg xmlns="http://www.w3.org/2000/svg"/>', "image/svg+xml"),
        (b"{\\rtf1 Hi}", "application/rtf"),
        (b"%PDF-1.4\n", "application/pdf"),
        (silence(), "audio/vnd.wave"),
        (b"\0\0\0\x18ftypmp42" + bytes(40), "video/mp4"),
        (zipped("notes.txt", "Hi"), "application/zip"),
        (zipped("mimetype", "application/epub+zip"), "application/epub+zip"),
        (office_file(f"{OFFICE}.spreadsheetml.template.main+xml"), f"{OFFICE}.spreadsheetml.template"),
        (
            office_file("application/vnd.ms-excel.sheet.macroEnabled.main+xml"),
            "application/vnd.ms-excel.sheet.macroenabled.12",
        ),
        (compound_file("WordDocument"), "application/msword"),
        (compound_file("Workbook"), "application/vnd.ms-excel"),
        (compound_file("PowerPoint Document"), "application/vnd.ms-powerpoint"),
        (compound_file("WordDocument")[:600], "application/x-tika-msoffice"),
    ],
    ids=lambda given: "" if isinstance(given, bytes) else given,
)
def test_the_bytes_decide_the_type(value, body, mime):
    assert value(DetectedMime, body, mime="image/png") == mime


def test_real_office_files_are_told_apart(shared):
    records = asp.load(shared / "corpus/archivesunleashed-aut/example.docs.warc.gz").enrich(type=DetectedMime)
    found = {record["url"].rpartition(".")[2]: record["type"] for record in records}
    assert {
        "docx": f"{OFFICE}.wordprocessingml.document",
        "xlsx": f"{OFFICE}.spreadsheetml.sheet",
        "pptx": f"{OFFICE}.presentationml.presentation",
        "odt": "application/vnd.oasis.opendocument.text",
        "ods": "application/vnd.oasis.opendocument.spreadsheet",
        "odp": "application/vnd.oasis.opendocument.presentation",
        "rtf": "application/rtf",
        "csv": "text/plain",
    }.items() <= found.items()


def test_images_and_plain_texts_are_as_many_as_archives_unleashed_finds(shared):
    records = asp.load(shared / "corpus/archivesunleashed-aut/example.warc.gz").enrich(type=DetectedMime)
    pairs = Counter((record["mime"], record["type"] or "") for record in records)
    assert sum(count for (_, found), count in pairs.items() if found.startswith("image/")) == 55
    assert pairs["text/plain", "text/plain"] == 34
