"""Step 2 of a request: a few hundred candidates, from keywords, vectors, citations and readers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from nextpaper import api, limits
from nextpaper.gateway.profiles import Profile
from nextpaper.v1.corpus_pb2 import FindCandidatesRequest
from nextpaper.v1.paper_pb2 import Filter
from nextpaper_model.arrays import Floats, PaperArrays, largest, unit, weighted_sum
from nextpaper_model.ranking.community import Others

Query = FindCandidatesRequest.Query

_MAIN = 150
_EXTRA = 30
_CITED = 50
_TERMS = 100
_INTEREST_TERMS = 25


@dataclass(frozen=True)
class Candidates:
    ids: Sequence[str]
    arrays: PaperArrays


async def find(corpus: api.Corpus, request: FindCandidatesRequest) -> Candidates:
    limits.at_most(limits.LIST_VALUES, request.filter.tags, "tags")
    limits.check_time(request.filter.published_since, "published_since")
    limits.check_time(request.filter.arrived_after, "arrived_after")
    found = await corpus.find_candidates(request)
    return Candidates(list(found.ids), PaperArrays.unpack(found.arrays))


def request_for(
    profile: Profile, others: Others | None, filter: Filter, excluded: Sequence[str] = ()
) -> FindCandidatesRequest:
    request = FindCandidatesRequest(
        filter=filter,
        excluded_ids=[*profile.cached.known_ids, *excluded],
        muted_words=profile.cached.muted_words,
    )
    saved, weights, tags = profile.saved, profile.weights, profile.cached.followed_tags
    if not len(saved):
        request.queries.extend([Query(size=limits.PAGE_SIZE, tags=tags)] * bool(tags))
        request.queries.add(size=limits.PAGE_SIZE)
        return request
    request.queries.append(query(saved, weights, _MAIN))
    if tags:
        request.queries.add(vector=request.queries[0].vector, size=_EXTRA, tags=tags)
    # The library's mean speaks for its largest interest, so the others get a query each.
    for label in np.unique(profile.interests)[1:]:
        rows = np.flatnonzero(profile.interests == label)
        terms = _top_terms(saved.terms[rows], weights[rows], _INTEREST_TERMS)
        request.queries.extend([Query(terms=terms, size=_EXTRA)] * bool(terms))
    cited, votes = weighted_sum(saved.references, (np.diff(saved.references.indptr) + 1) ** -0.5)
    request.paper_keys.extend(cited[largest(votes * ~np.isin(cited, saved.keys), _CITED)].tolist())
    if others:
        request.paper_keys.extend(others.suggestions(saved.keys).tolist())
    return request


def query(papers: PaperArrays, weights: Floats, size: int) -> Query:
    """For the papers nearest to the weighted mean of these."""
    vector = unit(weights @ papers.vectors)
    return Query(
        vector=vector.astype("<f4").tobytes() if vector.any() else b"",
        terms=_top_terms(papers.terms, weights, _TERMS),
        size=size,
    )


def _top_terms(terms: csr_array, weights: Floats, count: int) -> dict[int, float]:
    ids, sums = weighted_sum(terms, weights)
    top = largest(sums, count)
    return dict(zip(ids[top].tolist(), sums[top].tolist(), strict=True))
