"""Fit the two forests with LightGBM, and turn them into the arrays that the package evaluates."""

from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np

from archivespark_py.enrichments.extraction.features import Features, second_pass
from archivespark_py.enrichments.extraction.layout import Array, Layout
from archivespark_py.enrichments.extraction.model import LEAVES, Forest, Model, candidates_among

SETTINGS = {
    "objective": "cross_entropy",
    "num_leaves": LEAVES,
    "feature_fraction": 0.3,
    "min_data_in_leaf": 30,
    "lambda_l2": 10,
    "max_bin": 63,
    "bin_construct_sample_cnt": 20_000,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}
FIRST = {"num_iterations": 40, "learning_rate": 0.25}
SECOND = {"num_iterations": 120, "learning_rate": 0.08}
INNER_FOLDS = 4
# Most blocks are menu items, and one in five of them teaches as much as all.
SLIGHT, THINNING = 0.5, 5


@dataclass(frozen=True, slots=True)
class Example:
    """A page, with what is known of each block."""

    site: str
    layout: Layout
    features: Features
    target: Array
    weight: Array


def folds_by_site(sites: list[str], folds: int, seed: int) -> dict[str, int]:
    distinct = sorted(set(sites))
    return dict(zip(distinct, np.random.default_rng(seed).permutation(len(distinct)) % folds, strict=True))


def train(examples: list[Example], seed: int) -> Model:
    """The second forest learns from the scores that the first gives to sites it has not seen, as it will in use."""
    fold_of = folds_by_site([example.site for example in examples], INNER_FOLDS, seed)
    firsts = [
        _train_first([example for example in examples if fold_of[example.site] != fold], seed)
        for fold in range(INNER_FOLDS)
    ]
    rows = []
    for example in examples:
        scores = firsts[fold_of[example.site]].scores(example.features, example.layout.blocks)
        blocks = candidates_among(scores)
        features = example.features | second_pass(example.layout, scores, blocks)
        rows.append((_table(features, blocks), example.target[blocks], example.weight[blocks]))
    return Model(_train_first(examples, seed), _fit(list(features), rows, SECOND | {"seed": seed}))


def _train_first(examples: list[Example], seed: int) -> Forest:
    random = np.random.default_rng(seed)
    rows = []
    for example in examples:
        slight = (example.target == 0) & (example.weight < SLIGHT)
        blocks = np.flatnonzero(~slight | (random.random(len(slight)) < 1 / THINNING))
        weight = np.where(slight, THINNING, 1) * example.weight
        rows.append((_table(example.features, blocks), example.target[blocks], weight[blocks]))
    return _fit(list(examples[0].features), rows, FIRST | {"seed": seed})


def _table(features: Features, blocks: Array) -> Array:
    return np.array(list(features.values()), np.float32).T[blocks]


def _fit(names: list[str], rows: list[tuple[Array, Array, Array]], settings: dict[str, Any]) -> Forest:
    table, target, weight = map(np.concatenate, zip(*rows, strict=True))
    return as_forest(lightgbm.train(SETTINGS | settings, lightgbm.Dataset(table, target, weight=weight)), names)


def as_forest(booster: lightgbm.Booster, names: list[str]) -> Forest:
    """The same trees as arrays. A smaller tree is padded with splits that rule nothing out."""
    trees = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    splits, values = np.zeros((3, LEAVES - 1, len(trees))), np.zeros((len(trees), LEAVES), np.float32)
    for number, tree in enumerate(trees):
        leaves: list[float] = []
        for place, split in enumerate(_splits(tree, leaves)):
            splits[:, place, number] = split
        values[number, : len(leaves)] = leaves
    used, feature = np.unique(splits[0].astype(int), return_inverse=True)
    return Forest(np.array(names)[used], feature, splits[1].astype(np.float32), splits[2].astype(np.uint16), values)


def _splits(node: dict[str, Any], leaves: list[float]) -> list[tuple[int, float, int]]:
    """The feature, threshold and left leaves of each split under a node. Its leaves are added to `leaves`."""
    if "leaf_value" in node:
        leaves.append(node["leaf_value"])
        return []
    first = len(leaves)
    left = _splits(node["left_child"], leaves)
    split = node["split_feature"], node["threshold"], (1 << len(leaves)) - (1 << first)
    return [split, *left, *_splits(node["right_child"], leaves)]
