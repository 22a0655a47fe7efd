"""Boosted trees as plain arrays, evaluated with NumPy."""

from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

import numpy as np

from archivespark_py.enrichments.extraction.features import Features, first_pass, second_pass
from archivespark_py.enrichments.extraction.layout import Array, Layout

MODEL_FILE = Path(__file__).with_name("model.npz")
LEAVES = 16
BLOCKS_AT_ONCE = 256
# Both are relative to the page's best score, so that a page without an article still gives its likeliest text.
CANDIDATE, CHOSEN = 0.02, 0.5


@dataclass(frozen=True, slots=True)
class Forest:
    """Trees of at most 16 leaves, numbered from the left.

    Instead of walking each tree, all splits are tested at once. A split that sends a block right rules out the
    leaves on its left, and the block ends in the first leaf that is not ruled out.

    Attributes:
        names: The features that the trees use.
        feature: For each split and tree, a place in `names`.
        threshold: For each split and tree, the value above which a block goes right.
        left_leaves: For each split and tree, one bit for each leaf on its left.
        values: For each tree and leaf, what it adds to the log-odds.
    """

    names: Array
    feature: Array
    threshold: Array
    left_leaves: Array
    values: Array

    def scores(self, features: Features, blocks: Array) -> Array:
        """For each of the given blocks, the probability that it is main text."""
        table = np.concatenate([features[name] for name in self.names.tolist()], dtype=np.float32)
        table = table.reshape(len(self.names), -1)
        parts = (blocks[start : start + BLOCKS_AT_ONCE] for start in range(0, len(blocks), BLOCKS_AT_ONCE))
        log_odds = np.concatenate([self._log_odds(table.take(part, 1)) for part in parts])
        scores: Array = 1 / (1 + np.exp(-log_odds))
        return scores

    def _log_odds(self, table: Array) -> Array:
        goes_right = table.take(self.feature, 0) > self.threshold[..., None]
        ruled_out = np.bitwise_or.reduce(goes_right * self.left_leaves[..., None])
        leaf = np.bitwise_count(ruled_out & ~(ruled_out + 1))
        log_odds: Array = self.values.take(leaf + np.arange(0, self.values.size, LEAVES)[:, None]).sum(0)
        return log_odds


@dataclass(frozen=True, slots=True)
class Model:
    """A small forest that scores every block, and a larger one that judges the candidates by those scores."""

    first: Forest
    second: Forest

    def choose(self, layout: Layout) -> Array:
        """The blocks that make up the main text."""
        features = first_pass(layout)
        scores = self.first.scores(features, layout.blocks)
        candidates = candidates_among(scores)
        scores = self.second.scores(features | second_pass(layout, scores, candidates), candidates)
        return candidates.compress(scores > CHOSEN * scores.max())

    def save(self, path: Path) -> None:
        forests = {"first": self.first, "second": self.second}
        arrays = {
            f"{name}.{part.name}": getattr(forest, part.name)
            for name, forest in forests.items()
            for part in fields(Forest)
        }
        np.savez_compressed(path, allow_pickle=False, **arrays)


def candidates_among(scores: Array) -> Array:
    return np.flatnonzero(scores >= CANDIDATE * scores.max())


@cache
def bundled_model() -> Model:
    with np.load(MODEL_FILE, allow_pickle=False) as arrays:
        return Model(
            *(Forest(*(arrays[f"{one.name}.{part.name}"] for part in fields(Forest))) for one in fields(Model))
        )
