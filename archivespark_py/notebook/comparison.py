"""What changed between two versions. As for `Dataset.changes`, a sentence that only moved has not changed."""

from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby, zip_longest
from typing import Any

from archivespark_py.enrichments.comparisons import passages
from archivespark_py.notebook.markup import Display, dim, escaped, folded, styled
from archivespark_py.notebook.plain import one_line
from archivespark_py.notebook.preview import Version, frame

type Line = tuple[str, str]

REMOVED, ADDED, KEPT, SKIPPED = "-", "+", " ", "…"
_CLASSES = {REMOVED: "asp-removed", ADDED: "asp-added", KEPT: "", SKIPPED: "asp-dim"}
_MOST_LINES = 2_000
_LONGEST_LINE = 2_000
# Matching words takes quadratic time.
_MOST_WORDS = 120


def comparison(old: Version, new: Version, before: Any, after: Any) -> Display:
    """`before` and `after` are the values to compare, of the `old` and the `new` version."""
    lines = list(_aligned(passages(before), passages(after)))
    signs = Counter(sign for sign, _ in lines)
    verdict = _verdict(old, new, signs[REMOVED], signs[ADDED], before is None and after is None)
    lines = list(_around_changes(lines)) if signs[REMOVED] or signs[ADDED] else []
    if (rest := len(lines) - _MOST_LINES) > 0:
        lines[_MOST_LINES:] = [(SKIPPED, f"{rest:,} more lines")]
    lines = [(sign, one_line(text, _LONGEST_LINE)) for sign, text in lines]
    labels = [f"{one_line(version.url, 300)} at {one_line(version.when)}" for version in (old, new)]
    text = "\n".join([f"--- {labels[0]}", f"+++ {labels[1]}", verdict, *map(" ".join, lines)])

    urls = " → ".join(dict.fromkeys(one_line(version.url, 300) for version in (old, new)))
    frames = "".join(f"<div>{dim(version.facts)}{frame(version)}</div>" for version in (old, new))
    markup = (
        f'<div class="asp-title">{escaped(urls)}</div>{dim(f"{old.when} → {new.when} · {verdict}")}'
        f'<div class="asp-passages">{"".join(_html_lines(lines))}</div>'
    )
    return Display(text, styled(markup + folded("Side by side", f'<div class="asp-panels">{frames}</div>')))


def _verdict(old: Version, new: Version, removed: int, added: int, is_null: bool) -> str:
    if error := old.error or new.error:
        return f"One version could not be read: {one_line(error)}"
    if removed or added:
        return f"{removed:,} removed, {added:,} added"
    if old.payload == new.payload:
        return "The content is identical"
    return "The content differs, but " + ("has no such value to compare" if is_null else "nothing came or went here")


def _aligned(before: list[str], after: list[str]) -> Iterator[Line]:
    """Both versions in one list, in linear time. What they share stands in the new one's order."""
    shared = Counter(before) & Counter(after)
    gaps = zip(_gaps(before, shared.copy()), _gaps(after, shared), strict=True)
    for (removed, _), (added, kept) in gaps:
        yield from ((REMOVED, passage) for passage in removed)
        yield from ((ADDED, passage) for passage in added)
        if kept is not None:
            yield KEPT, kept


def _gaps(passages: list[str], shared: Counter[str]) -> Iterator[tuple[list[str], str | None]]:
    """Each shared passage with the unshared ones before it; at last, those at the end."""
    unshared: list[str] = []
    for passage in passages:
        if shared[passage]:
            shared[passage] -= 1
            yield unshared, passage
            unshared = []
        else:
            unshared.append(passage)
    yield unshared, None


def _around_changes(lines: list[Line]) -> Iterator[Line]:
    for is_kept, group in groupby(lines, lambda line: line[0] == KEPT):
        run = list(group)
        if is_kept and len(run) > 3:
            run[1:-1] = [(SKIPPED, f"{len(run) - 2:,} unchanged")]
        yield from run


def _html_lines(lines: list[Line]) -> Iterator[str]:
    for is_change, group in groupby(lines, lambda line: line[0] in (REMOVED, ADDED)):
        run = list(group)
        if is_change:
            removed, added = ([text for sign, text in run if sign == wanted] for wanted in (REMOVED, ADDED))
            pairs = [_with_changed_words(*pair) for pair in zip_longest(removed, added, fillvalue="")]
            marked = [old for old, _ in pairs[: len(removed)]] + [new for _, new in pairs[: len(added)]]
        else:
            marked = [escaped(text) for _, text in run]
        for (sign, _), markup in zip(run, marked, strict=True):
            yield f'<div class="asp-passage {_CLASSES[sign]}"><span>{sign.strip()}</span>{markup}</div>'


def _with_changed_words(old: str, new: str) -> tuple[str, str]:
    """Where one sentence is an edit of the other, the words that differ stand out."""
    before, after = escaped(old).split(), escaped(new).split()
    matcher = SequenceMatcher(None, before, after)
    if max(len(before), len(after)) <= _MOST_WORDS and matcher.ratio() >= 0.5:
        for change, start, end, new_start, new_end in reversed(matcher.get_opcodes()):
            if change in ("replace", "delete"):
                before[start:end] = [f"<del>{' '.join(before[start:end])}</del>"]
            if change in ("replace", "insert"):
                after[new_start:new_end] = [f"<ins>{' '.join(after[new_start:new_end])}</ins>"]
    return " ".join(before), " ".join(after)
