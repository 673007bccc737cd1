"""DTC in service: each word is embedded once, and each text encoded once for all its pairs."""

import math
import os
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from nextpaper_model.dtc.inputs import Numbering, batch, describe
from nextpaper_model.dtc.reading import MAX_WORDS, Text, cosine, read
from nextpaper_model.dtc.weights import SHIPPED, Parameters, load_weights
from nextpaper_model.hardware import best_device, has_gpu
from nextpaper_model.text import is_telling, singular

if TYPE_CHECKING:
    from nextpaper_model.dtc.on_onnx import OnnxRunner
    from nextpaper_model.dtc.on_torch import TorchRunner

__all__ = ["SHIPPED", "Match", "Scorer", "Text"]

PAIRS_AT_ONCE = 256
_SLICE = 64
REMEMBERED_WORDS = 65_536  # past this, the word table starts afresh
MATCHED_WORDS = 5
# A word is named as a match if it is this close to one of the saved paper, and this rare.
MIN_COSINE = 0.7
MIN_RARITY = 0.2

Floats = NDArray[np.float32]
Rows = NDArray[np.int64]


@dataclass(frozen=True)
class Match:
    score: float  # from 0 to 1
    words: tuple[str, ...]  # of the candidate, best aligned first


class Scorer:
    """For one thread at a time."""

    def __init__(self, path: Path = SHIPPED) -> None:
        parameters, self._lexicon = load_weights(path)
        self._runner = _fastest_runner(parameters)
        self._cores = ThreadPoolExecutor(os.cpu_count())
        self._numbering = Numbering()
        self._names: list[str] = []  # for each filled row, the word as a reason, if it is one
        # The first three layers depend on the word alone, so their output is kept in tables.
        rows = REMEMBERED_WORDS + 2 * PAIRS_AT_ONCE * MAX_WORDS
        padding = self._embed(self._numbering.words)
        self._tables = [np.empty((rows, *part.shape[1:]), np.float32) for part in padding]

    def idf(self, word: str) -> float:
        return self._lexicon.idf(word)

    def match(self, texts: Sequence[Text], pairs: Sequence[tuple[int, int]]) -> list[Match]:
        """One match for each pair of indices into `texts`: a candidate, then a saved paper."""
        matches = []
        for group in _split(np.array(pairs, np.int64), PAIRS_AT_ONCE):
            if len(self._numbering) > REMEMBERED_WORDS:
                self._numbering, self._names = Numbering(), []
            # One slice is scored while the next is read.
            jobs = [self._start(texts, part) for part in _split(group, _SLICE)]
            for rows, job in jobs:
                matches += self._matches(rows, *job.result())
        return matches

    def _start(self, texts: Sequence[Text], pairs: Rows) -> tuple[Rows, Future[list[Floats]]]:
        """The candidates' words, and the network's job, which needs no turn at the GIL midway."""
        used, places = np.unique(pairs, return_inverse=True)
        candidates, saved = places.reshape(-1, 2).T.copy()
        rows, *counts = batch([read(texts[i]) for i in used.tolist()], self._numbering.__getitem__)
        if new := self._numbering.words[len(self._names) :]:
            self._remember(new)
        cosines = np.array([cosine(texts[a], texts[b]) for a, b in pairs.tolist()], np.float32)
        words = (table.take(rows, 0) for table in self._tables)
        job = self._cores.submit(self._runner.score, *words, *counts, candidates, saved, cosines)
        return rows[candidates], job

    def _matches(self, rows: Rows, logits: Floats, best: Floats, shares: Floats) -> list[Match]:
        scores = 1 / (1 + np.exp(-logits.astype(np.float64)))
        strongest = self._strongest(rows, best**2 * shares * (best > MIN_COSINE))
        return list(map(Match, scores.tolist(), strongest))

    def _embed(self, words: list[str]) -> tuple[Floats, Floats, Floats]:
        characters, vectors, rarities = describe(words, self._lexicon)
        return self._runner.embed(characters, vectors), vectors, rarities

    def _remember(self, new: list[str]) -> None:
        *_, rarities = parts = self._embed(new)
        for table, part in zip(self._tables, parts, strict=True):
            table[len(self._names) :][: len(new)] = part
        self._names += map(_name, new, rarities.tolist())

    def _strongest(self, rows: Rows, strengths: Floats) -> list[tuple[str, ...]]:
        """Each row's strongest words, a plural and its singular counting as one."""
        places = np.argsort(-strengths, kind="stable")[:, : 3 * MATCHED_WORDS]
        top = np.take_along_axis(rows * (strengths > 0), places, 1).tolist()
        names, words = self._names, self._numbering.words
        distinct = ({names[row]: words[row] for row in line if names[row]} for line in top)
        return [tuple(found.values())[:MATCHED_WORDS] for found in distinct]


def _fastest_runner(parameters: Parameters) -> "OnnxRunner | TorchRunner":
    # A machine that only trains needs no ONNX Runtime.
    if has_gpu() or not find_spec("onnxruntime"):
        from nextpaper_model.dtc.on_torch import Service, TorchRunner

        return TorchRunner(Service.trained(parameters, best_device()))
    from nextpaper_model.dtc.on_onnx import OnnxRunner

    return OnnxRunner(parameters)


def _split(pairs: Rows, most: int) -> list[Rows]:
    """Into parts of even size."""
    return np.array_split(pairs, math.ceil(len(pairs) / most)) if len(pairs) else []


def _name(word: str, rarity: float) -> str:
    """The singular of a word that can explain a match; nothing for a common one or a symbol."""
    return singular(word) if rarity >= MIN_RARITY and is_telling(word) else ""
