import json

from archivespark_py.enrichments import PageMetadata


def test_metadata_is_read_in_any_letter_case_and_broken_json_is_left_out(value):
    metadata = value(
        PageMetadata,
        """<html lang="en-GB"><META NAME="Description" CONTENT=" About  boats ">
        <meta name=keywords content="boats, harbours;boats,"><link rel="Canonical" href="../boats">
        <meta property="og:title" content="Boats"><meta property="og:title" content="Later">
        <script type="application/ld+json">{broken</script>
        <script type="application/ld+json">/*<![CDATA[*/ {"name": "two\nlines \\ud83d"} /*]]>*/</script>""",
    )
    assert [json.loads(text) for text in metadata.pop("json_ld")] == [{"name": "two\nlines ?"}]
    assert metadata == {
        "description": "About boats",
        "keywords": ["boats", "harbours"],
        "canonical_url": "http://example.org/boats",
        "language": "en-GB",
        "open_graph": {"title": "Boats"},
        "meta": {"description": "About boats", "keywords": "boats, harbours;boats,", "og:title": "Boats"},
    }
