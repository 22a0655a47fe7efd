"""Named entities, found by a spaCy model."""

import os
from collections.abc import Iterator
from functools import cache, partial
from typing import Any, Literal, TypedDict

from archivespark_py.enrichments.base import Enrichment, enrichment
from archivespark_py.enrichments.extras import optional_library
from archivespark_py.enrichments.html import HtmlText
from archivespark_py.errors import ArchiveSparkError

type Group = Literal["persons", "organizations", "locations", "dates"]

# Each language's models have the labels of the corpus that they were trained on.
LABELS: dict[Group, str] = {
    "persons": "PERSON PER PRS PS persName",
    "organizations": "ORG ORGANIZATION GPE_ORG OG orgName",
    "locations": "GPE LOC GPE_LOC LC placeName geogName",
    "dates": "DATE DATETIME DT TME date",
}
GROUP_OF_LABEL = {label: group for group, labels in LABELS.items() for label in labels.split()}

# spaCy's memory grows with the text that it holds at once.
PIECE_CHARACTERS = 20_000
PIECES_AT_ONCE = 4


class NamedEntities(TypedDict):
    persons: list[str]
    organizations: list[str]
    locations: list[str]
    dates: list[str]


@cache
def _recogniser(model: str) -> Any:
    """The model, without the components that its entities do not depend on."""
    spacy = optional_library("spacy", needed_by="Entities", extra="entities")
    try:
        nlp = spacy.load(model)
    except OSError as error:
        cure = "Check the path." if os.path.isabs(model) else f"Run: python -m spacy download {model}"
        raise ArchiveSparkError(f"Entities cannot find the spaCy model {model!r}. {cure}") from error
    finders = [name for name in nlp.pipe_names if "doc.ents" in nlp.get_pipe_meta(name).assigns]
    if not finders:
        raise ArchiveSparkError(f"The spaCy model {model!r} finds no entities. Use one that does: 'en_core_web_sm'.")
    # Rules may look at what any other component found.
    if finders == ["ner"]:
        feeders = [name for name, pipe in nlp.pipeline if "ner" in getattr(pipe, "listening_components", ())]
        nlp.select_pipes(enable=[*feeders, "ner"])
    return nlp


def _pieces(text: str) -> Iterator[str]:
    """The whole text, split after a line if possible, else after a sentence, else after a word."""
    start = 0
    while len(text) - start > PIECE_CHARACTERS:
        limit = start + PIECE_CHARACTERS
        breaks = (text.rfind(mark, limit - PIECE_CHARACTERS // 2, limit) + 1 for mark in ("\n", ". ", "。", " "))
        end = next(filter(None, breaks), limit)
        yield text[start:end]
        start = end
    yield text[start:]


def _tokenised(nlp: Any, piece: str) -> Any:
    """A new line starts a new sentence, so that the items of a menu do not join into one name."""
    tokens = nlp.make_doc(piece)
    for token in tokens[:-1]:
        if token.is_space and "\n" in token.text:
            token.nbor().is_sent_start = True
    return tokens


def _find(model: str, texts: list[str]) -> list[NamedEntities]:
    nlp = _recogniser(model)
    found: list[dict[Group, set[str]]] = [{group: set() for group in LABELS} for _ in texts]
    # Outside a memory zone, the vocabulary keeps every word that it has ever seen.
    with nlp.memory_zone():
        pieces = (
            (_tokenised(nlp, piece), names) for text, names in zip(texts, found, strict=True) for piece in _pieces(text)
        )
        for piece, names in nlp.pipe(pieces, as_tuples=True, batch_size=PIECES_AT_ONCE):
            for entity in piece.ents:
                if (group := GROUP_OF_LABEL.get(entity.label_)) and (name := " ".join(entity.text.split())):
                    names[group].add(name)
    return [
        {
            "persons": sorted(names["persons"]),
            "organizations": sorted(names["organizations"]),
            "locations": sorted(names["locations"]),
            "dates": sorted(names["dates"]),
        }
        for names in found
    ]


def _entities(model: str | os.PathLike[str] = "en_core_web_sm") -> Enrichment:
    # Workers may run in another folder.
    name = os.path.abspath(model) if isinstance(model, os.PathLike) or os.sep in model else model
    doc = "Persons, organisations, locations and dates, sorted and distinct. `Entities(model)` picks a spaCy model."
    return enrichment("entities", of=HtmlText, batch=True, configure=_entities, doc=doc)(partial(_find, name))


Entities = _entities()
