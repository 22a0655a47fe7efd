import pytest

from archivespark_py.credentials import redact


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("see 'https://ann:pw@example.org/a'.", "see 'https://example.org/a'."),
        ("https://ann@home:p@ss@example.org:8443/a", "https://example.org:8443/a"),
        ("https://token@example.org/", "https://example.org/"),
        ("s3://KEY:se/cr+et@bucket/a", "s3://bucket/a"),
        (
            "https://b.test/a?X-Amz-Signature=f0&X-Amz-Credential=K/1&v=2",
            "https://b.test/a?X-Amz-Signature=***&X-Amz-Credential=***&v=2",
        ),
        ("https://b.test/a?sv=1&sig=abc%3D failed", "https://b.test/a?sv=1&sig=*** failed"),
        ("http://b.test/cdx?api_key=1&access_token=2", "http://b.test/cdx?api_key=***&access_token=***"),
    ],
)
def test_secrets_are_removed(text, shown):
    assert redact(text) == shown


@pytest.mark.parametrize(
    "text",
    [
        "https://example.org/@ann/post",
        "http://example.org:8080/@ann",
        "http://example.org/?to=ann@example.org&author=ann&keywords=radio",
        "http://[::1]:80/a@b",
    ],
)
def test_ordinary_addresses_stay_whole(text):
    assert redact(text) == text
