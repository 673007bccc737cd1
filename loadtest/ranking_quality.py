"""Two measures of ranking that `nextpaper evaluate` does not take.

python -m loadtest.ranking_quality interests DATA
    Merges pairs of the site's libraries, 80% to 20%, and looks for both in the first ten.
python -m loadtest.ranking_quality expertise DATA LIBRARIES.jsonl.gz JUDGMENTS.jsonl.gz
    The loss of Stelmakh et al. (arXiv:2303.16750), on a site that holds their papers.
"""

import argparse
import asyncio
from collections import defaultdict
from itertools import combinations
from pathlib import Path
from random import Random

import numpy as np

from nextpaper.gateway.profiles import describe
from nextpaper.gateway.ranking import rank, share_out
from nextpaper.gateway.retrieval import Candidates
from nextpaper.json_lines import json_lines
from nextpaper.settings import Settings
from nextpaper.training.trials import Study, Trial
from nextpaper.v1.recommender_pb2 import STATE_SAVED
from nextpaper.v1.stored_pb2 import Entry, Reader, Record
from nextpaper.wiring import Parts
from nextpaper_model.ranking.signals import signals


def trial_of(saved: list[str], wanted: list[str]) -> Trial:
    entries = [Entry(paper_id=id, state=STATE_SAVED) for id in saved]
    return Trial(Reader(id="0", user_id="benchmark", entries=entries), wanted)


async def interests(parts: Parts, study: Study, pairs: int = 100) -> None:
    """A result belongs to the library that holds its nearest saved paper."""
    libraries = [[e.paper_id for e in r.entries] for r in study.readers if len(r.entries) >= 32]
    rng, both = Random(0), []
    for _ in range(pairs):
        first, second = rng.sample(libraries, 2)
        major = rng.sample(first, 32)
        minor = rng.sample(second, 8)
        if answer := await study.answer(trial_of(major + minor, major), alone=True):
            ranking = await answer.final(study.matching)
            is_minor = np.array([paper.paper_id in minor for paper in answer.profile.papers])
            orders = ranking.rows, share_out(ranking, answer.profile).rows
            both.append([0 < is_minor[ranking.nearest[rows[:10], 0]].sum() < 10 for rows in orders])
    by_merit, shared = np.mean(both, 0)
    print(f"both in the first ten: {shared:.0%} of {len(both)} ({by_merit:.0%} by merit alone)")


async def expertise(parts: Parts, study: Study, libraries: Path, judgments: Path) -> None:
    grades: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for _, line in json_lines(judgments):
        grades[line["user"]][line["paper"]] = line["grade"]
    lost, total = np.zeros(2), 0.0
    for _, line in json_lines(libraries):
        rated = grades[line["user"]]
        for draw in line["profiles20"]:
            scores = await _scores(parts, study, draw, list(rated))
            for (a, x), (b, y) in combinations(zip(rated.values(), scores, strict=True), 2):
                lost += abs(a - b) * (1 - np.sign((a - b) * (x - y))) / 2
                total += abs(a - b)
    print("loss: {:.3f} by the ranker, {:.3f} by `similar`".format(*lost / total))


async def _scores(parts: Parts, study: Study, saved: list[str], rated: list[str]) -> np.ndarray:
    """The rated papers join the request's own candidates. [rated, 2]"""
    answer = await study.answer(trial_of(saved, rated), alone=True)
    assert answer
    ids, profile = list(dict.fromkeys([*rated, *answer.candidates.ids])), answer.profile
    arrays = await describe(parts.corpus, [Record(id=id) for id in ids])
    measured = signals(arrays, profile.saved, profile.weights, None)
    ranking = rank(study.matching.ranker, profile, Candidates(ids, arrays), measured)
    return np.column_stack([ranking.scores, measured.closeness.mean(1)])[: len(rated)]


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["interests", "expertise"])
    parser.add_argument("data", type=Path)
    parser.add_argument("files", type=Path, nargs="*")
    args = parser.parse_args()
    async with Parts(Settings.read(data=args.data)) as parts:
        study = await Study.of(parts.recommender.recommending)
        await {"interests": interests, "expertise": expertise}[args.measure](
            parts, study, *args.files
        )


if __name__ == "__main__":
    asyncio.run(main())
