"""Fits the ranker on trials, and scores it on readers that it was not fitted on."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import numpy as np

from nextpaper import api
from nextpaper.gateway.ranking import Matching, match_scores
from nextpaper.training.trials import Answer, Study, Trial
from nextpaper_model.ranking.fitting import Episode, as_ranker, fit_trees, with_dtc_weight
from nextpaper_model.ranking.ranker import MATCHED_CANDIDATES, Ranker

# Shows progress through a list, under a description.
Track = Callable[[Sequence[Any], str], Iterable[Any]]

_FOLDS = 3
_EPISODES_A_SITE = 2000
_MOST_REDRAWS = 14


@dataclass(frozen=True)
class Lesson:
    """One reader: their trial, and more episodes cut from the same library."""

    matching: Matching
    answer: Answer
    episodes: Sequence[Episode]

    @property
    def fold(self) -> int:
        # By reader, so that one who is on several sites is in one fold.
        return int(self.answer.trial.reader.id, 16) % _FOLDS


async def gather(study: Study, trials: Sequence[Trial], rng: Random, track: Track) -> list[Lesson]:
    """One ranker serves all sites, so some episodes have no other readers, and some new papers."""
    trials = rng.sample(trials, min(len(trials), _EPISODES_A_SITE // 3))
    redraws = min(_MOST_REDRAWS, _EPISODES_A_SITE // max(1, len(trials)) - 1)
    lessons = []
    for trial in track(trials, "Trying requests"):
        if answer := await study.answer(trial):
            more = [
                await study.answer(trial.redrawn(rng), alone=n % 3 == 0, stripped=n % 3 == 1)
                for n in range(redraws)
            ]
            episodes = [each.episode for each in (answer, *more) if each]
            lessons.append(Lesson(study.matching, answer, episodes))
    return lessons


async def fit(
    lessons: Sequence[Lesson], matcher: api.Matcher, encoder: str, seed: int, track: Track
) -> tuple[Ranker, list[Matching]]:
    """The ranker, and for each lesson the same fitted without that reader."""

    def trees(without: int | None) -> Ranker:
        episodes = [e for lesson in lessons if lesson.fold != without for e in lesson.episodes]
        return as_ranker(fit_trees(episodes, seed))

    *folds, whole = [trees(without) for without in track([*range(_FOLDS), None], "Fitting trees")]
    blind = [
        replace(x.matching, ranker=folds[x.fold], matcher=matcher, encoder=encoder) for x in lessons
    ]
    bases, matches, hits = [], [], []
    for lesson, matching in track(list(zip(lessons, blind, strict=True)), "Weighing DTC"):
        answer = lesson.answer
        ranking = answer.base(matching)
        request, _ = await matching.request(answer.trial.reader.user_id, answer.profile, ranking)
        top = ranking.rows[:MATCHED_CANDIDATES]
        bases.append(ranking.scores[top])
        matches.append(match_scores(await matcher.match(request), ranking))
        hits.append(answer.hits[top])
    whole = with_dtc_weight(whole, bases, matches, hits)
    weight = np.array(whole.dtc_weight)
    return whole, [replace(m, ranker=replace(m.ranker, dtc_weight=weight)) for m in blind]
