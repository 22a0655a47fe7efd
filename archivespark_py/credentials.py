"""Keeping the secrets that addresses hold out of everything that is printed or saved."""

import re

# Secret keys are pasted unescaped, so a password may hold "/". A port number is no password.
_LOGIN = re.compile(r"(?<=://)(?:[^\s/?#]{1,4096}|[^\s/:@\[]{1,512}:(?!\d*[/?#])[^\s@]{1,512})@")
_SECRET_ENDING = "token|secret|signature|passw(?:or)?d|credentials?|authorization|(?:api|access|auth|secret)key(?:id)?"
_SECRET_WORD = "key|sig|pass|pwd|auth|jwt|hmac|delegation|policy|session(?:id)?|key-pair-id"
_SECRET_ARGUMENT = re.compile(
    rf"([?&](?:[\w.-]{{0,40}}(?:{_SECRET_ENDING})|(?:[\w.-]{{0,40}}[_.-])?(?:{_SECRET_WORD}))=)[^\s&#'\"]+",
    re.IGNORECASE,
)


def redact(text: str) -> str:
    """The text without the user names, passwords, tokens and signatures of the addresses in it."""
    return _SECRET_ARGUMENT.sub(r"\1***", without_login(text)) if "://" in text else text


def without_login(url: str) -> str:
    """For the address of a page, whose query says which page it is."""
    return _LOGIN.sub("", url)
