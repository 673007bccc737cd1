"""The fitted ranker: boosted trees as plain arrays, and a second stage that adds DTC."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from nextpaper_model.arrays import Floats
from nextpaper_model.ranking.signals import FEATURES

DEPTH = 6
MATCHED_CANDIDATES = 30
MATCHED_SAVED = 2


@dataclass(frozen=True)
class Ranker:
    """All trees' nodes in one list. A leaf is its own child, so every walk takes DEPTH steps."""

    roots: NDArray[np.int64]
    features: NDArray[np.int64]  # + len(FEATURES) where an unknown value goes right
    thresholds: NDArray[np.float64]
    children: NDArray[np.int64]  # [nodes, 2]
    values: NDArray[np.float64]
    dtc_weight: NDArray[np.float64]

    def score(self, features: Floats) -> NDArray[np.float64]:
        """The log-odds that each candidate is wanted."""
        unknown = np.isnan(features)
        table = np.hstack([np.where(unknown, fill, features) for fill in (-np.inf, np.inf)])
        rows = np.arange(len(table)) * table.shape[1]
        nodes = self.roots[:, None]
        for _ in range(DEPTH):
            goes_right = table.take(self.features.take(nodes) + rows) > self.thresholds.take(nodes)
            nodes = self.children.take(2 * nodes + goes_right)
        scores: NDArray[np.float64] = self.values.take(nodes).sum(0)
        return scores

    def merge(self, base: NDArray[np.float64], matches: Floats) -> NDArray[np.float64]:
        """`base` is best first; `matches` is DTC's scores for its top, [candidates, saved]."""
        change = self.dtc_weight * dtc_signal(matches)
        # Those that DTC did not read stay below those that it did.
        return base + np.pad(change, (0, len(base) - len(change)), constant_values=change.min())

    def save(self, path: Path) -> None:
        save_file(vars(self), path, {"features": " ".join(FEATURES)})

    @classmethod
    def load(cls, path: Path) -> Self:
        with safe_open(path, "numpy") as file:
            if file.metadata()["features"] != " ".join(FEATURES):
                raise ValueError("its ranker was fitted on other signals; train it again")
        return cls(**load_file(path))


def dtc_signal(matches: Floats) -> Floats:
    """Each candidate's mean log-odds, against that of the request's other candidates."""
    scores = matches.astype(np.float64).clip(1e-6, 1 - 1e-6)
    odds = np.log(scores / (1 - scores)).mean(1)
    signal: Floats = (odds - odds.mean()).astype(np.float32)
    return signal
