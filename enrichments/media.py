"""What images, PDFs and other files hold."""

import hashlib
import struct
import warnings
from functools import partial
from io import BytesIO
from typing import TypedDict

from archivespark_py.enrichments.base import Enrichment, enrichment
from archivespark_py.enrichments.decoding import HEAD
from archivespark_py.enrichments.payload import Payload
from archivespark_py.errors import ArchiveSparkError, RecordError

# Some of Pillow's other formats have no signature, and would take any file for an image.
IMAGE_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "BMP", "TIFF", "JPEG2000", "PSD", "XBM", "PPM")
# The `shake` algorithms need a length.
HASH_ALGORITHMS = sorted(name for name in hashlib.algorithms_guaranteed if not name.startswith("shake"))


class Size(TypedDict):
    width: int
    height: int


@enrichment("imageSize", of=Payload)
def ImageSize(payload: bytes) -> Size | None:
    """An image's width and height in pixels, from its header. Null for anything else."""
    from PIL import Image

    limit = Image.MAX_IMAGE_PIXELS
    if payload.startswith(b"\xff\xd8"):  # Reading a JPEG's header takes no room, so the limit would only lose its size.
        Image.MAX_IMAGE_PIXELS = None
    try:
        with warnings.catch_warnings(action="ignore"):
            size = _stated_size(payload)
    except OSError, ValueError, SyntaxError, IndexError, struct.error:  # Pillow's readers raise all of these
        return None
    finally:
        Image.MAX_IMAGE_PIXELS = limit
    return size and {"width": size[0], "height": size[1]}


def _stated_size(payload: bytes) -> tuple[int, int] | None:
    """Pillow's readers of GIF and ICO files make room for the pixels."""
    from PIL import IcoImagePlugin, Image

    if payload.startswith((b"GIF87a", b"GIF89a")):
        return struct.unpack_from("<HH", payload, 6)
    if payload.startswith(b"\0\0\1\0"):
        return IcoImagePlugin.IcoFile(BytesIO(payload)).entry[0].dim
    Image.init()
    for reader, accepts in (Image.OPEN[name] for name in IMAGE_FORMATS):
        if accepts and accepts(payload[:16]) is True:
            return reader(BytesIO(payload), "").size
    return None


@enrichment("pdfText", of=Payload)
def PdfText(payload: bytes) -> str | None:
    """The text of a PDF, with an empty line between pages. Null for anything else."""
    start = payload.find(b"%PDF-", 0, HEAD)
    if start < 0 or (start and payload[:start].lstrip().startswith(b"<")):
        return None
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(payload) as document:
            pages = [page.get_textpage().get_text_bounded().strip() for page in document]
    except pypdfium2.PdfiumError as error:
        raise RecordError(f"The PDF cannot be read: {error}") from error
    # PDFium puts U+0002 or U+FFFE where a word was hyphenated at the end of a line.
    return "\n\n".join(filter(None, pages)).replace("\r\n", "\n").replace("\x02", "").replace("\ufffe", "")


def _hex_digest(algorithm: str, value: bytes | str) -> str:
    data = value.encode() if isinstance(value, str) else value
    return hashlib.new(algorithm, data, usedforsecurity=False).hexdigest()


def _hash(algorithm: str = "sha1") -> Enrichment:
    name = str(algorithm).lower().replace("sha3-", "sha3_").replace("-", "")
    if name not in HASH_ALGORITHMS:
        raise ArchiveSparkError(f"Hash has no algorithm {algorithm!r}. Use one of {', '.join(HASH_ALGORITHMS)}.")
    doc = "The hexadecimal SHA-1 of the payload, or of a text's UTF-8. `Hash('md5')` uses another algorithm."
    return enrichment(("hash", name), of=Payload, configure=_hash, doc=doc)(partial(_hex_digest, name))


Hash = _hash()
