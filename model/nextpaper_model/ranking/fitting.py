"""Fits the ranker with scikit-learn, and copies its trees out of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from nextpaper_model.arrays import Floats, largest
from nextpaper_model.ranking.metrics import best_gain
from nextpaper_model.ranking.ranker import DEPTH, Ranker, dtc_signal
from nextpaper_model.ranking.signals import CONTEXT, FEATURES

_TREES = 160
_SCOUTING_TREES = 20
_TOP = 50
_KEPT_BELOW = 0.05
# A DTC that adds nothing measurable still decides between near ties.
_LEAST_DTC_WEIGHT = 0.02


@dataclass(frozen=True)
class Episode:
    """One request whose answer is known."""

    features: Floats
    hits: NDArray[np.bool_]
    wanted: int  # with those that retrieval missed


def fit_trees(episodes: Sequence[Episode], seed: int = 0) -> HistGradientBoostingClassifier:
    """A few trees find the top of each list, which is what readers see; the rest learn there."""
    rng = np.random.default_rng(seed)
    sampled = [rng.random(len(e.hits)) < _KEPT_BELOW for e in episodes]
    kept = [e.hits | rows for e, rows in zip(episodes, sampled, strict=True)]
    scouts = as_ranker(_boost(episodes, kept, _SCOUTING_TREES, 0.3, seed))
    for episode, rows in zip(episodes, sampled, strict=True):
        rows[largest(scouts.score(episode.features), _TOP)] = True
    return _boost(episodes, sampled, _TREES, 0.08, seed)


def _boost(
    episodes: Sequence[Episode],
    kept: Sequence[NDArray[np.bool_]],
    trees: int,
    rate: float,
    seed: int,
) -> HistGradientBoostingClassifier:
    features = np.concatenate([e.features[k] for e, k in zip(episodes, kept, strict=True)])
    hits = np.concatenate([e.hits[k] for e, k in zip(episodes, kept, strict=True)])
    # As in nDCG, a hit is worth more to a reader who wants few.
    weights = np.repeat([1 / best_gain(e.wanted) for e in episodes], [k.sum() for k in kept])
    # A signal that this site never has cannot be binned, and a constant is never split on.
    features[:, np.isnan(features).all(0)] = 0
    return HistGradientBoostingClassifier(
        max_iter=trees,
        learning_rate=rate,
        max_depth=DEPTH,
        max_leaf_nodes=40,
        min_samples_leaf=60,
        l2_regularization=10,
        max_features=0.3,
        max_bins=63,
        monotonic_cst=[int(name not in CONTEXT) for name in FEATURES],
        early_stopping=False,
        random_state=seed,
    ).fit(features, hits, sample_weight=weights)


def as_ranker(model: HistGradientBoostingClassifier) -> Ranker:
    trees = [predictor.nodes for (predictor,) in model._predictors]
    sizes = [len(tree) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    nodes = np.concatenate(trees)
    children = np.column_stack([nodes["left"], nodes["right"]]) + np.repeat(roots, sizes)[:, None]
    values = nodes["value"].copy()
    values[: sizes[0]] += model._baseline_prediction.item()
    return Ranker(
        roots=roots,
        features=nodes["feature_idx"] + len(FEATURES) * (nodes["missing_go_to_left"] == 0),
        # An infinite threshold parts the known from the unknown, which are scored as infinite.
        thresholds=nodes["num_threshold"].clip(max=np.finfo(np.float64).max),
        children=np.where(nodes["is_leaf"][:, None], np.arange(len(nodes))[:, None], children),
        values=values,
        dtc_weight=np.array(0.0),
    )


def with_dtc_weight(
    ranker: Ranker,
    bases: Sequence[NDArray[np.float64]],
    matches: Sequence[Floats],
    hits: Sequence[NDArray[np.bool_]],
) -> Ranker:
    """Fits the second stage, on the tops of lists from readers that the trees have not seen."""
    inputs = np.column_stack([np.concatenate(bases), np.concatenate([*map(dtc_signal, matches)])])
    base, dtc = LogisticRegression().fit(inputs, np.concatenate(hits)).coef_[0]
    return replace(
        ranker, dtc_weight=np.array(max(_LEAST_DTC_WEIGHT, dtc / base if base > 0 else 0))
    )
