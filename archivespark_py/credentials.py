"""Keeping the secrets that addresses hold out of everything that is printed or saved."""

import re

# Secret keys are pasted unescaped, so a password may hold "/". A port number is no password.
_USER = re.compile(r"(?<=://)(?:[^\s/?#]{1,4096}|[^\s/:@\[]{1,512}:(?!\d*[/?#])[^\s@]{1,512})@")
_SECRET_NAME = "token|sig|secret|key|pass|pwd|auth|credential|session|delegation|policy|jwt|hmac"
_SECRET_ARGUMENT = re.compile(
    rf"([?&](?!resumeKey|keyword|author=)[\w.-]{{0,40}}(?:{_SECRET_NAME})[\w.-]{{0,40}}=)[^\s&#'\"]+", re.IGNORECASE
)


def redact(text: str) -> str:
    """The text without the user names, passwords, tokens and signatures of the addresses in it."""
    return _SECRET_ARGUMENT.sub(r"\1***", _USER.sub("", text)) if "://" in text else text
