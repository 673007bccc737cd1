"""Time DTC's serving path and the plain network on the same weights, turn and turn about.

    python loadtest/dtc_speed.py PAPERS.jsonl.gz [--candidates 100]

Every request brings papers that the scorer has not seen, and both paths start from raw text.
"""

import argparse
import gzip
import json
import os
import random
import statistics
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from nextpaper_model.dtc.lexicon import DIMENSIONS
from nextpaper_model.dtc.network import UNITS
from nextpaper_model.dtc.on_torch import Service
from nextpaper_model.dtc.plain import plain_scores
from nextpaper_model.dtc.reading import MAX_WORDS
from nextpaper_model.dtc.scorer import SHIPPED, Scorer, Text
from nextpaper_model.dtc.weights import load_weights
from nextpaper_model.hardware import best_device

SAVED = 2
PLAIN_BATCHES = (8, 32, 128)
Pairs = list[tuple[int, int]]


def load_texts(path: Path, count: int) -> list[Text]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        papers = list(islice((p for p in map(json.loads, lines) if p.get("abstract")), count))
    if len(papers) < count:
        raise SystemExit(f"{path} has {len(papers)} abstracts, and this run needs {count}")
    random.Random(0).shuffle(papers)
    # The values of the sentence vectors have no bearing on the time.
    vectors = np.random.default_rng(0).standard_normal((count, 384), np.float32) / 384**0.5
    return [Text(p["title"], p["abstract"], v) for p, v in zip(papers, vectors, strict=True)]


def count_operations(network: Service, texts: int, pairs: int) -> int:
    """Of the multiplications, for texts of full length whose words are all remembered."""
    words = [torch.ones(texts, MAX_WORDS, *size) for size in ([UNITS], [DIMENSIONS], [])]
    lengths, places = torch.full([texts], MAX_WORDS), torch.zeros(pairs, dtype=torch.int64)
    # oneDNN's LSTM is one operation, which the counter does not know.
    with (
        torch.backends.mkldnn.flags(False, allow_tf32=None),
        FlopCounterMode(display=False) as counter,
    ):
        network.cpu().score(*words, lengths, lengths, places, places, torch.zeros(pairs))
    return counter.get_total_flops()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("papers", type=Path)
    parser.add_argument("--weights", type=Path, default=SHIPPED)
    parser.add_argument("--candidates", type=int, default=100)
    parser.add_argument("--requests", type=int, default=30)
    args = parser.parse_args()

    started = time.perf_counter()
    scorer = Scorer(args.weights)
    print(f"loaded in {1000 * (time.perf_counter() - started):.0f} ms on {best_device()}")
    parameters, lexicon = load_weights(args.weights)
    network = Service.trained(parameters, best_device())

    def ours(texts: list[Text], pairs: Pairs) -> list[float]:
        return [match.score for match in scorer.match(texts, pairs)]

    def plain(size: int, texts: list[Text], pairs: Pairs) -> list[float]:
        both = [(texts[a], texts[b]) for a, b in pairs]
        batches = (both[at : at + size] for at in range(0, len(both), size))
        return [score for batch in batches for score in plain_scores(network, lexicon, batch)]

    paths: dict[str, Callable[[list[Text], Pairs], list[float]]] = {"ours": ours}
    paths |= {f"plain, {size} a batch": partial(plain, size) for size in PLAIN_BATCHES}
    size = SAVED + args.candidates
    texts = load_texts(args.papers, size * args.requests)
    pairs = [(candidate, saved) for candidate in range(SAVED, size) for saved in range(SAVED)]
    seconds: dict[str, list[float]] = {name: [] for name in paths}
    gap = 0.0
    for start in range(0, len(texts), size):
        scores = []
        for name, path in paths.items():
            started = time.perf_counter()
            scores.append(path(texts[start : start + size], pairs))
            seconds[name].append(time.perf_counter() - started)
        gap = max(gap, float(np.ptp(scores, axis=0).max()))

    print(f"{len(pairs)} pairs a request, on {os.cpu_count()} cores")
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    for name, median in medians.items():
        print(
            f"{name:20}{len(pairs) / median:8.0f} pairs/s  median {1000 * median:6.1f} ms"
            f"  first {1000 * seconds[name][0]:6.1f} ms"
        )
    tuned = medians.pop("ours")
    print(f"ours is {min(medians.values()) / tuned:.1f} times the best plain form")
    operations = count_operations(network, size, len(pairs))
    print(f"ours multiplies matrices at {operations / tuned / 1e9:.0f} GFLOP/s")
    print(f"largest difference in a score: {gap:.1e}")


if __name__ == "__main__":
    main()
