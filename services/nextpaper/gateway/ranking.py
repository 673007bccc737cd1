"""Steps 3 and 4 of a request: the base order, then DTC's say on its top."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nextpaper import api
from nextpaper.errors import NextpaperError
from nextpaper.gateway.library import Catalogue
from nextpaper.gateway.profiles import Profile
from nextpaper.gateway.readers import Readers
from nextpaper.gateway.retrieval import Candidates
from nextpaper.rpc import deadlines
from nextpaper.store.facets import tag_ids
from nextpaper.v1.inference_pb2 import MatchRequest, MatchResponse
from nextpaper.v1.stored_pb2 import Record
from nextpaper_model.arrays import Floats, Ints, PaperArrays, row_sums
from nextpaper_model.ranking import interests
from nextpaper_model.ranking.ranker import MATCHED_CANDIDATES, MATCHED_SAVED, Ranker
from nextpaper_model.ranking.signals import Signals, closeness

log = logging.getLogger(__name__)

# In log-odds. Set by judgement: there are no data on follows and dismissals to fit them to.
_FOLLOWED_TAG = 0.7
_DISMISSED = 3.0
# A mean closeness, and the log-odds lost for each unit below it. Chosen on the tune halves.
_FAR = 0.05
_FAR_SLOPE = 10
# The share of the time left that the matcher may take.
_MATCHER_SHARE = 0.7


@dataclass(frozen=True)
class Ranking:
    """Best first. `rows` are places among the candidates; all else is by those places."""

    candidates: Candidates
    rows: Ints
    scores: NDArray[np.float64]
    nearest: Ints  # [candidates, MATCHED_SAVED]: places in the profile
    words: Mapping[tuple[int, int], Sequence[str]] = field(default_factory=dict)
    degraded: Sequence[str] = ()

    def rescored(self, scores: NDArray[np.float64]) -> Self:
        return replace(self, scores=scores, rows=_order(scores, self.candidates))


def rank(ranker: Ranker, profile: Profile, candidates: Candidates, signals: Signals) -> Ranking:
    scores = ranker.score(signals.features)
    # The trees learn from candidates, so they can hardly tell far papers from farther ones.
    scores -= _FAR_SLOPE * (_FAR - signals.closeness @ profile.weights).clip(min=0)
    if tags := profile.cached.followed_tags:
        theirs = candidates.arrays.tags
        followed = row_sums(np.isin(theirs.indices, tag_ids(tags)), theirs.indptr)
        scores += _FOLLOWED_TAG * (followed > 0)
    if packed := profile.cached.dismissed_arrays:
        # A paper loses for being more like a dismissed paper than its saved ones can excuse.
        disliked = closeness(candidates.arrays, PaperArrays.unpack(packed)).max(1)
        scores -= _DISMISSED * (disliked - 0.6 * signals.closeness.max(1).clip(min=0)).clip(min=0)
    count = min(MATCHED_SAVED, len(profile.papers))
    nearest = np.argpartition(-signals.closeness, range(count), axis=1)[:, :count]
    return Ranking(candidates, _order(scores, candidates), scores, nearest)


def share_out(ranking: Ranking, profile: Profile) -> Ranking:
    """Gives each of the reader's interests its part of the list."""
    labels = profile.interests[ranking.nearest[ranking.rows, 0]]
    shares = np.bincount(profile.interests, profile.weights).astype(np.float32)
    return replace(ranking, rows=ranking.rows[interests.share_out(labels, shares)])


def _order(scores: NDArray[np.float64], candidates: Candidates) -> Ints:
    return np.lexsort((candidates.arrays.keys, -scores))


@dataclass(frozen=True)
class Matching:
    catalogue: Catalogue
    readers: Readers
    matcher: api.Matcher
    ranker: Ranker
    encoder: str  # the one that DTC was trained with

    async def rerank(self, user_id: str, profile: Profile, ranking: Ranking) -> Ranking:
        """Without the matcher's answer in good time, the order stays as it is."""
        request, pairs = await self.request(user_id, profile, ranking)
        left = deadlines.remaining()
        try:
            async with asyncio.timeout(left and left * _MATCHER_SHARE):
                response = await self.matcher.match(request)
        except (NextpaperError, TimeoutError) as error:
            log.info("ranking without DTC: %s", error or "no answer in time")
            return replace(ranking, degraded=["matcher"])
        scores = ranking.scores.copy()
        scores[ranking.rows] = self.ranker.merge(
            scores[ranking.rows], match_scores(response, ranking)
        )
        words = {pair: match.words for pair, match in zip(pairs, response.matches, strict=True)}
        return replace(ranking.rescored(scores), words=words)

    async def request(
        self, user_id: str, profile: Profile, ranking: Ranking
    ) -> tuple[MatchRequest, list[tuple[int, int]]]:
        """The top candidates against their nearest saved papers, and those pairs of places."""
        top = ranking.rows[:MATCHED_CANDIDATES].tolist()
        pairs = [(row, saved) for row in top for saved in ranking.nearest[row].tolist()]
        saved = {place: profile.papers[place] for _, place in pairs}
        ids = [ranking.candidates.ids[row] for row in top]
        found = await self.catalogue.find(ids + [s.paper_id for s in saved.values() if s.in_corpus])
        records = {id: hit.record for id, hit in found.items()}
        if any(paper.paper_id not in found for paper in saved.values()):
            entries = (await self.readers.get(user_id)).entries
            records = {entry.paper_id: entry.own for entry in entries} | records
        ids += [paper.paper_id for paper in saved.values()]
        request = MatchRequest(texts=[self._text(records.get(id, Record())) for id in ids])
        texts = {place: len(top) + number for number, place in enumerate(saved)}
        for row, place in pairs:
            request.pairs.add(candidate=top.index(row), saved=texts[place])
        return request, pairs

    def _text(self, record: Record) -> MatchRequest.Text:
        vector = record.vector if record.encoder == self.encoder else b""
        paper = record.paper
        return MatchRequest.Text(title=paper.title, abstract=paper.abstract, vector=vector)


def match_scores(response: MatchResponse, ranking: Ranking) -> Floats:
    """[top candidates, nearest saved]"""
    scores = np.array([match.score for match in response.matches], np.float32)
    return scores.reshape(-1, ranking.nearest.shape[1])
