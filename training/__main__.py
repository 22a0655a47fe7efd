"""Cross-validate the main-text extractor by site, then rebuild its model from all labelled pages."""

import argparse
import re
import runpy
from collections.abc import Callable
from pathlib import Path
from random import Random
from statistics import mean
from typing import Any
from urllib.parse import urlsplit

import trafilatura
from publicsuffixlist import PublicSuffixList
from w3lib.encoding import html_to_unicode

from archivespark_py.enrichments.document import parse
from archivespark_py.enrichments.extraction.extractor import extract
from archivespark_py.enrichments.extraction.features import first_pass
from archivespark_py.enrichments.extraction.layout import Layout
from archivespark_py.enrichments.extraction.model import MODEL_FILE
from training.boosting import Example, folds_by_site, train
from training.labels import carried_over, from_body, from_passages
from training.variants import aged, shortened

SHARED = Path(__file__).resolve().parents[2] / "shared"
FOLDS = 5
AGED_WEIGHT, SHORTENED_WEIGHT = 0.5, 0.3
SHORTENED_COPIES = 2
REPLAY_PREFIX = re.compile(r"^.+?/\d{14}\w*/(?=http)")
SUFFIXES = PublicSuffixList()


def site_of(url: str) -> str:
    """The registered domain; for a page replayed from an archive, that of the original."""
    host = urlsplit(REPLAY_PREFIX.sub("", url)).hostname or url
    return str(SUFFIXES.privatesuffix(host) or host)


def ask_teacher(markup: str | bytes) -> str:
    return trafilatura.extract(markup, include_comments=False) or ""


def example(page: dict[str, Any], markup: str, taught: str, importance: float) -> Example:
    layout = Layout(parse(markup))
    target, weight = from_body(layout, page["body"]) if "body" in page else from_passages(layout, page, taught)
    return Example(site_of(page["url"]), layout, first_pass(layout), target, importance * weight)


def shortened_examples(originals: list[Example], markups: list[str], seed: int) -> list[Example]:
    random = Random(seed)
    examples = []
    for one, markup in list(zip(originals, markups, strict=True)) * SHORTENED_COPIES:
        layout = Layout(parse(shortened(markup, one.target, random)))
        if layout.texts:
            target, weight = carried_over(layout, one.layout, one.target, one.weight)
            examples.append(Example(one.site, layout, first_pass(layout), target, SHORTENED_WEIGHT * weight))
    return examples


def cross_validate(examples: list[Example], tested: list[Example], seed: int) -> list[str]:
    """Each tested page's main text, from a model of which no part has seen the page's site."""
    fold_of = folds_by_site([one.site for one in examples], FOLDS, seed)
    models = [train([one for one in examples if fold_of[one.site] != fold], seed) for fold in range(FOLDS)]
    return [extract(one.layout.root, models[fold_of[one.site]]) for one in tested]


def report(name: str, runs: list[list[str]], score: Callable[[list[str]], dict[str, float]]) -> None:
    scores = [score(texts) for texts in runs]
    for labelled_set in scores[0]:
        figures = [one[labelled_set] for one in scores]
        spread = f" ({min(figures):.3f} to {max(figures):.3f})" if len(runs) > 1 else ""
        print(f"{name:28}{labelled_set:14}F1 {mean(figures):.3f}{spread}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("--shared", type=Path, default=SHARED, help="the folder that holds pages/ and bench/")
    parser.add_argument("--repeats", type=int, default=3, help="cross-validations, each with other folds; 0 for none")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=MODEL_FILE)
    options = parser.parse_args()
    if not (scorer_file := options.shared / "bench/score_text.py").is_file():
        parser.error(f"{scorer_file} does not exist. Pass the folder with the labelled pages as --shared.")
    scorer = runpy.run_path(str(scorer_file))

    pages = scorer["load"]()
    taught = [ask_teacher(page["html"]) for page in pages]
    markups = [html_to_unicode(None, page["html"], url=page["url"])[1] for page in pages]
    aged_markups = [aged(markup) for markup in markups]
    tested = [
        example(page, markup, text, importance)
        for version, importance in [(markups, 1), (aged_markups, AGED_WEIGHT)]
        for page, markup, text in zip(pages, version, taught, strict=True)
    ]
    examples = tested + shortened_examples(tested[: len(pages)], markups, options.seed)

    def score(texts: list[str]) -> dict[str, float]:
        return dict(scorer["score"](pages, texts))

    if runs := [cross_validate(examples, tested, options.seed + repeat) for repeat in range(options.repeats)]:
        report("MainText", [texts[: len(pages)] for texts in runs], score)
        report("trafilatura", [taught], score)
        report("MainText, 1990s markup", [texts[len(pages) :] for texts in runs], score)
        report("trafilatura, 1990s markup", [[ask_teacher(markup) for markup in aged_markups]], score)
    train(examples, options.seed).save(options.out)
    print(f"Wrote {options.out}")


if __name__ == "__main__":
    main()
