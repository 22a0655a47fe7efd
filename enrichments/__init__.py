"""Enrichments: values derived from a record, computed only where they are used."""

from typing import TYPE_CHECKING

from archivespark_py.exports import on_first_use

if TYPE_CHECKING:
    from archivespark_py.enrichments.base import Enrichment as Enrichment
    from archivespark_py.enrichments.base import enrichment as enrichment

__getattr__, __dir__ = on_first_use(
    __name__,
    {
        ".base": "Enrichment enrichment",
    },
)
