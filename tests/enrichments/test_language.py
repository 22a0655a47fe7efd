import pytest

import archivespark_py as asp

WELSH = "Mae'r llyfrgell yn casglu gwefannau o bob rhan o'r wlad ac yn eu cadw ar gyfer y dyfodol. " * 5


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("The library collects websites from all over the country.", "en"),
        ("La bibliothèque conserve les sites de tout le pays.", "fr"),
        ("Die Bibliothek sammelt Webseiten aus dem ganzen Land.", "de"),
        ("これは日本語のページです", "ja"),
        (WELSH, "cy"),
        ("12345 678", None),
        ("", None),
    ],
)
def test_language_is_that_of_the_text_not_the_declared_one(value, text, language):
    assert value("language", f"<html lang=it><p>{text}") == language


def test_menus_and_names_do_not_swamp_the_language(shared):
    pages = asp.load(shared / "corpus/archivesunleashed-aut/example.warc.gz").keep_valid_pages()
    languages = pages.filter(asp.has_domain("archive.org")).map_values("language")

    assert languages.count("en") >= len(languages) - 1  # That page is five words and an address.
    assert len(languages) > 0.9 * pages.filter(asp.has_domain("archive.org")).count()
