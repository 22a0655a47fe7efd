"""An archived record, shown so that it can neither run nor reach the network.

The frame is sandboxed, and its document has a content security policy. Those still allow `preconnect`, `dns-prefetch`
and following a link, so the markup is also cut down to elements and attributes that name no address.
"""

import html
import re
from base64 import b64encode
from dataclasses import dataclass

from archivespark_py.notebook.markup import Display, dim, escaped, sealed_page, styled
from archivespark_py.notebook.plain import byte_size, one_line, printable, shortened

_MOST_SHOWN = 2_000_000
_MOST_PRINTED = 2_000
_IMAGE = re.compile(r"image/(?:png|jpeg|gif|webp|avif|bmp|svg\+xml|x-icon|vnd\.microsoft\.icon)")
_TAGS = (
    "a abbr address article aside b bdi bdo big blockquote br button caption center cite code col colgroup dd del "
    "details dfn div dl dt em fieldset figcaption figure font footer h1 h2 h3 h4 h5 h6 header hr i img ins kbd label "
    "legend li main mark nav ol p pre q rp rt ruby s samp section small span strike strong style sub summary sup table "
    "tbody td tfoot th thead time tr tt u ul var wbr"
)
_ATTRIBUTES = (
    "align alt border cellpadding cellspacing class colspan dir face height hidden id lang nowrap open "
    "rowspan size start style title valign width"
)
_UNSEEN = "script title template iframe object svg select textarea noembed noframes"
# Pages hide what their scripts would reveal, and colour text for background images that are not there.
_PROPERTIES = (
    "border border-bottom border-collapse border-left border-right border-top clear direction float font font-family "
    "font-size font-style font-weight line-height list-style list-style-type margin margin-bottom margin-left "
    "margin-right margin-top max-width padding padding-bottom padding-left padding-right padding-top text-align "
    "text-decoration text-transform vertical-align white-space width"
)
_FRAME_STYLE = (
    "body { font-family: system-ui, sans-serif; margin: 12px; overflow-wrap: break-word } img { max-width: 100% } "
    "img:not([src]) { width: auto !important; height: auto; color: gray } "
    "a { color: #0645ad; text-decoration: underline } pre { white-space: pre-wrap }"
)


@dataclass(frozen=True)
class Version:
    """One capture, with as much of its content as could be read."""

    url: str | None
    timestamp: str | None
    status: int | None
    mime: str | None
    payload: bytes | None
    string: str | None
    html: str | None
    text: str | None
    error: str | None

    @property
    def when(self) -> str:
        return re.sub(r"^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)$", r"\1-\2-\3 \4:\5:\6", self.timestamp or "undated")

    @property
    def facts(self) -> str:
        size = None if self.payload is None else byte_size(len(self.payload))
        return " · ".join(one_line(fact, 100) for fact in (self.when, self.status, self.mime, size) if fact)


def preview(version: Version) -> Display:
    url = one_line(version.url, 300)
    text = shortened(version.error or version.text or version.string or "", _MOST_PRINTED)
    markup = f'<div class="asp-title">{escaped(url)}</div>{dim(version.facts)}{frame(version)}'
    return Display(printable(f"{url}\n{version.facts}\n\n{text.replace('\r\n', '\n')}").rstrip(), styled(markup))


def frame(version: Version) -> str:
    payload, mime = version.payload, version.mime or ""
    if not payload:
        return _note(version.error or "The record has no content.")
    if _IMAGE.fullmatch(mime) and len(payload) <= _MOST_SHOWN:
        body = f'<img alt="An image that cannot be shown" src="data:{mime};base64,{b64encode(payload).decode()}">'
    elif version.html is not None:
        if not version.text:
            return _note("The page has no text of its own, and a preview loads no frame, script or image.")
        body = _inert(version.html[:_MOST_SHOWN])
    elif version.string is not None:
        body = f"<pre>{html.escape(version.string[:_MOST_SHOWN])}</pre>"
    else:
        return _note('This content has no preview. record["payload"] has its bytes.')
    document = html.escape(sealed_page("Archived content", _FRAME_STYLE, body))
    cut = _note(f"Only the first {_MOST_SHOWN:,} characters are shown.") * (len(version.string or "") > _MOST_SHOWN)
    return f'<iframe sandbox="" title="Archived content" srcdoc="{document}"></iframe>{cut}'


def _note(text: str) -> str:
    return f"<div>{escaped(text)}</div>"


def _inert(markup: str) -> str:
    from turbohtml.clean import OnDisallowed, Policy, sanitize

    policy = Policy(
        tags=frozenset(_TAGS.split()),
        attributes={"*": frozenset(_ATTRIBUTES.split())},
        css_properties=frozenset(_PROPERTIES.split()),
        url_schemes=frozenset(),
        allow_relative_urls=False,
        on_disallowed_tag=OnDisallowed.STRIP,
        remove_with_content=frozenset(_UNSEEN.split()),
    )
    return str(sanitize(markup, policy))
