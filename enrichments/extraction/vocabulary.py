"""Words that hint at what a part of a page is for. The model learns how far to trust each group."""

import re
from functools import lru_cache
from string import ascii_letters, punctuation

import numpy as np

# Patterns for one word of an element's tag, class, id, role or itemprop.
LABELS = {
    "article": r"article|artikel|^story|^h?entry|^post$|blogpost|beitrag",
    "content": r"content(?!info)|inhalt|contenu|conteudo|^main|primary",
    "prose": r"body|text|txt|^rte$|prose|wysiwyg|paragraph|^copy$|editor$|markdown",
    "lead": r"^lead|intro|standfirst|summary|abstract|chapo|^dec?k$|vorspann|subtitle|subhead|subline|excerpt|descr",
    "title": r"title|titel|titre|headline|heading",
    "comments": r"comment(?!ary)|komment|coment|disqus|^repl(y|ies)|respond|discussion|reaction",
    "navigation": r"nav$|^nav|navi|menu|crumb|pagin|pager|^toc$|^skip|^next|^prev(ious)?$|toolbar|^tabs?$",
    "side": r"side(bar|$)|^aside|^rail|complementary|secondary|margin(al|alie)",
    "widget": r"widget|module|^box|box$|panel",
    "footer": r"foot(?!note|ball)|contentinfo|copyright|colophon|legal|disclaim|imprint|bottom",
    "header": r"header|masthead|^head$|^hero|^top(bar)?$",
    "related": r"relat|recomm|similar|popular|trending|^more|more$|latest|recent|^most|^also|suggest|^yarpp|crosslink",
    "teaser": r"teaser|^cards?$|^items?$|thumb|preview|^tile|^feed|^list(ing)?$",
    "sharing": r"shar(e|ing|iff)|social|sociable|follow|^likes?$|^print|whatsapp|facebook|rating|vote",
    "advert": r"^ads?$|advert|sponsor|promo|banner|werbung|anzeige|affiliate|^dfp|commercial",
    "appeal": r"newsletter|subscri|signup|^cta$|donat|paywall|regist|login|^abo$|^offer|member",
    "overlay": r"cookie|consent|gdpr|privacy|modal|popup|overlay|dialog|^alert|notice|tooltip|noscript|error",
    "hidden": r"hidden|^hide|invisible|^sr$|reader|collapse",
    "byline": r"meta|byline|date(?!n)|^time|publish|posted|^info$|dateline|^stamp",
    "author": r"author|autor|^bio|vcard|profile|^about|contact|kontakt|^address",
    "tags": r"^tags?$|taglist|categor|keyword|topics?$|^labels$|taxonom",
    "caption": r"caption|credit|legend|^source|bildunter",
    "media": r"^figure|image|^img|photo|foto|^bild|picture|galler|slide|carousel|video|^media$|player",
    "quote": r"quote|tweet|twitter|instagram|embed",
    "form": r"^form$|search|^fieldset|^label$|button|^btn|input",
    "notes": r"footnote|reference|^notes?$|^refs?$|citation",
    "table": r"^table$",
    "list": r"^[uod]l$",
    "code": r"^pre$|^code|syntax",
}
# The groups that name the frame of a page, and all those that mostly name something other than its main text.
FRAME = ["comments", "navigation", "side", "footer", "overlay"]
SURROUNDINGS = [
    *FRAME,
    "related",
    "sharing",
    "advert",
    "appeal",
    "hidden",
    "byline",
    "author",
    "tags",
    "caption",
    "form",
]
_LABEL_PATTERNS = [re.compile(pattern.encode()) for pattern in LABELS.values()]
_LETTERS = bytes(byte if chr(byte) in ascii_letters + "\0" else ord(" ") for byte in range(256)).lower()
_NEW_NAME = 1 << len(LABELS)


def label_bits(names: list[str]) -> np.typing.NDArray[np.uint32]:
    """For each name, one bit for each group of `LABELS` that a word of the name belongs to."""
    # All names are split in one go. The parser lets no NUL into an attribute, so that can mark their starts.
    words = " \0 ".join(["", *names]).encode("ascii", "replace").translate(_LETTERS).split()
    bits = np.fromiter(map(_word_bits, words), np.uint32, len(words))
    return np.bitwise_or.reduceat(bits, (bits == _NEW_NAME).nonzero()[0])


@lru_cache(maxsize=1 << 15)
def _word_bits(word: bytes) -> int:
    if word == b"\0":
        return _NEW_NAME
    return sum([1 << bit for bit, pattern in enumerate(_LABEL_PATTERNS) if pattern.search(word)])


# Words that are typical of the notices around an article, in the languages most common in web archives.
CUES = {
    "appeal": "subscribe subscription newsletter newsletters sign signup click follow download donate register login "
    "inbox app email mail abonnieren abonniere abo anmelden registrieren klicken klick folgen folge spenden "
    "unterstützen abonnez abonner inscrivez cliquez suivez suscríbete síguenos clique assine iscriviti подписывайтесь",
    "sharing": "share tweet facebook twitter instagram whatsapp pinterest linkedin telegram youtube rss print teilen "
    "drucken gefällt partager partagez compartir compartilhe compartilhar condividi delen udostępnij поделиться 分享",
    "comments": "comment comments reply replies kommentar kommentare kommentieren kommentaren antworten commentaire "
    "commentaires répondre comentario comentarios comentário comentários commenti reacties komentarze комментарии 评论",
    "related": "related read more also next previous recommended popular latest see watch weiterlesen lesen mehr "
    "ähnliche weitere interessieren thema lire aussi lee leer también leia também leggi czytaj читайте",
    "legal": "copyright rights reserved cookies cookie privacy terms javascript browser datenschutz impressum "
    "datenschutzerklärung rechte vorbehalten droits réservés derechos reservados direitos advertisement anzeige "
    "werbung publicité publicidad publicidade sponsored affiliate реклама",
    "credit": "photo photos image images credit getty source foto fotos bild bilder quelle crédit fuente fonte фото "
    "reporting editing contributed writer editor reporter author autor autorin auteur contact kontakt",
    "filing": "posted published updated filed tags tagged category categories veröffentlicht aktualisiert "
    "schlagwörter schlagworte kategorie kategorien verschlagwortet eintrag uhr publié publicado etiquetas permalink",
}
_CUE_WORDS = frozenset(" ".join(CUES.values()).encode().split())
_WITHOUT_PUNCTUATION = bytes.maketrans(punctuation.encode(), b" " * len(punctuation))
LONGEST_NOTICE = 200


def count_cues(text: str) -> int:
    """How many words of `CUES` a short text has. In a long one they are just words."""
    if len(text) >= LONGEST_NOTICE:
        return 0
    return len(_CUE_WORDS.intersection(text.lower().encode(errors="replace").translate(_WITHOUT_PUNCTUATION).split()))


# A block's last character, ranked by how surely it ends a sentence.
_MARKS = (":：", "…>»›→", ")]", '"”“’」', "!?！？؟", ".。।۔։።")  # noqa: RUF001
ENDINGS = {mark: rank for rank, marks in enumerate(_MARKS, 1) for mark in marks}
