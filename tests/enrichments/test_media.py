import struct
import zlib
from io import BytesIO

import pytest
from PIL import Image

import archivespark_py as asp
from archivespark_py import ArchiveSparkError, ArchiveWarning
from archivespark_py.enrichments import Hash, HtmlText, ImageSize, PdfText
from archivespark_py.enrichments.media import IMAGE_FORMATS

PDF = b"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 300 100]/Contents 4 0 R
  /Resources<</Font<</F <</Type/Font/Subtype/Type1/BaseFont/Helvetica>> >> >> >> endobj
4 0 obj <</Length 59>> stream
BT /F 12 Tf 10 50 Td (Annual notice) Tj 0 -20 Td (1998) Tj ET
endstream endobj
trailer <</Root 1 0 R>>"""


def gif(width, height):
    size = struct.pack("<HH", width, height)
    return b"GIF89a" + size + b"\x80\0\0\xff\xff\xff\0\0\0,\0\0\0\0" + size + b"\0\x02\x02D\x01\0;"


def test_image_size_comes_from_the_header(value):
    assert value(ImageSize, gif(640, 480)) == {"width": 640, "height": 480}


@pytest.mark.parametrize("wanted", [ImageSize, PdfText])
@pytest.mark.parametrize("body", [b"", b"<p>Files start with %PDF-1.4", b"\xff\xd8\xff\xe0"])
def test_other_payloads_give_null(value, wanted, body):
    assert value(wanted, body) is None


def test_pdf_text_keeps_its_lines(value):
    assert value(PdfText, PDF, mime="application/octet-stream") == "Annual notice\n1998"


def test_a_damaged_pdf_is_reported(page):
    with pytest.warns(ArchiveWarning):
        text, error = page(PDF[:30]).select(PdfText.col, "error").to_polars().row(0)
    assert text is None
    assert error.startswith("The PDF cannot be read")


def test_real_pdfs_are_read(shared):
    texts = asp.load(shared / "corpus/archivesunleashed-aut/example.pdf.warc.gz").select(PdfText.col).to_polars()
    assert ["Analyzing Web Archives in the Cloud" in text for text in texts.to_series().drop_nulls()] == [True, True]


def test_hashes_match_the_published_test_vectors(value):
    assert value(Hash, "abc") == "a9993e364706816aba3e25717850c26c9cd0d89d"
    assert value(Hash("MD5").of(HtmlText), "<p>abc") == "900150983cd24fb0d6963f7d28e17f72"


def test_an_unknown_algorithm_lists_the_known_ones():
    with pytest.raises(ArchiveSparkError, match=r"no algorithm 'crc'.*sha256"):
        Hash("crc")


def png(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\x0d" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\0IDAT"


def jpeg(width, height):
    Image.new("L", (1, 2)).save(data := BytesIO(), "JPEG")
    return data.getvalue().replace(b"\x08\0\2\0\1", struct.pack(">BHH", 8, height, width), 1)


@pytest.mark.parametrize("image", [gif, png, jpeg])
def test_a_huge_image_has_a_size_too(value, image):
    assert value(ImageSize, image(65_000, 60_000)) == {"width": 65_000, "height": 60_000}


@pytest.mark.parametrize("format", [*IMAGE_FORMATS, "GIF", "ICO"])
def test_each_format_tells_its_size(format):
    if format == "PSD":  # Pillow cannot write one
        data = BytesIO(b"8BPS" + struct.pack(">H6xHIIHH", 1, 1, 16, 32, 8, 1) + bytes(14 + 512))
    else:
        Image.new("1" if format == "XBM" else "RGB", (32, 16)).save(data := BytesIO(), format, sizes=[(32, 16)])
    assert ImageSize.function(data.getvalue()) == {"width": 32, "height": 16}
    assert ImageSize.function(data.getvalue()[:7]) is None
