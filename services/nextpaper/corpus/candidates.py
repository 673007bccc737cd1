"""One search for candidates: by vectors, by keywords, by key and by date, through one filter."""

import asyncio
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextpaper.corpus.index import Index
from nextpaper.store.facets import Bounds, tag_ids
from nextpaper.store.protocols import Papers
from nextpaper.v1.corpus_pb2 import FindCandidatesRequest
from nextpaper.v1.paper_pb2 import Filter
from nextpaper_model import tfidf
from nextpaper_model.arrays import Ints, largest

Mask = NDArray[np.bool_]
Query = FindCandidatesRequest.Query
_MOST_KEYWORD_HITS = 10_000
_POSTINGS = 70_000
_LEAST_TERMS = 20


async def find_candidates(index: Index, store: Papers, request: FindCandidatesRequest) -> Ints:
    """The rows of the candidates, one for each work."""
    sieve = _Sieve(index, request)
    # The search engine works while this process goes through the vectors.
    found = await asyncio.gather(
        *(_by_keywords(index, store, sieve, query) for query in request.queries if query.terms),
        *(_by_vector(index, sieve, q) for q in request.queries if q.vector or not q.terms),
    )
    # Nothing is awaited from here on, so the index stands still.
    rows = [index.rows[id] for id in chain.from_iterable(found) if id in index.rows]
    rows += filter(sieve.passes, index.rows_with_keys(request.paper_keys))
    allowed = _allowed(index, request.filter)
    works: dict[str, int] = {}
    for row in rows:
        if allowed[row]:
            works.setdefault(index.works.versions(index.ids[row])[0], row)
    return np.array(list(works.values()), np.int64)


class _Sieve:
    """The conditions that are checked a paper at a time."""

    def __init__(self, index: Index, request: FindCandidatesRequest) -> None:
        self.filter = request.filter
        self.excluded = set(request.excluded_ids)
        self._index = index
        table = index.table
        retracted = np.flatnonzero(
            table["retracted"] & table["alive"] & ~np.bool_(request.with_retracted)
        )
        self._hidden = self.excluded.union(index.ids[row] for row in retracted.tolist())
        self._muted = [ids for phrase in request.muted_words if (ids := _term_ids(phrase))]

    def passes(self, row: int) -> bool:
        index = self._index
        if not self._hidden.isdisjoint(index.works.versions(index.ids[row])):
            return False
        if not self._muted:
            return True
        terms = set(tfidf.ids_of(index.table.terms[row]).tolist())
        return not any(phrase <= terms for phrase in self._muted)


def _term_ids(phrase: str) -> set[int]:
    return set(map(tfidf.term_id, tfidf.terms_of(phrase)))


def _allowed(index: Index, filter: Filter) -> Mask:
    table, bounds = index.table, Bounds.of(filter)
    allowed: Mask = table["alive"].copy()
    if bounds.published is not None:
        allowed &= table["published"] >= bounds.published
    if bounds.arrived is not None:
        allowed &= table["arrived"] >= bounds.arrived
    return allowed & _tagged(index, bounds.tags) if bounds.tags else allowed


def _tagged(index: Index, tags: Sequence[int]) -> Mask:
    tagged = np.zeros(len(index.ids), np.bool_)
    tagged[index.table.tags.rows_with_any(tags)] = True
    return tagged


def _affordable(index: Index, terms: Mapping[int, float]) -> dict[int, float]:
    """A long query loses the terms that cost a large corpus most time for their weight."""
    ids, weights = np.array(list(terms)), np.array(list(terms.values()))
    postings = index.statistics.papers_with(ids)
    order = np.lexsort((ids, -weights / (postings + 1)))
    count = postings[order].cumsum().searchsorted(max(_POSTINGS, len(index.rows) // 3))
    return {id: terms[id] for id in ids[order[: max(count, _LEAST_TERMS)]].tolist()}


async def _by_keywords(index: Index, store: Papers, sieve: _Sieve, query: Query) -> list[str]:
    terms, size = _affordable(index, query.terms), query.size
    # The reader's own papers are among the best hits, so ask for more, and again if need be.
    limit = size + min(size, len(sieve.excluded))
    while True:
        ids = await store.search(terms, sieve.filter, limit)
        passing = (id for id in ids if id in index.rows and sieve.passes(index.rows[id]))
        kept = list(islice(passing, size))
        if len(kept) > size // 2 or len(ids) < limit or limit >= _MOST_KEYWORD_HITS:
            return kept
        limit = min(4 * limit, _MOST_KEYWORD_HITS)


async def _by_vector(index: Index, sieve: _Sieve, query: Query) -> list[str]:
    mask = _allowed(index, sieve.filter)
    if query.tags:
        mask &= _tagged(index, tag_ids(query.tags))
    rows = islice(filter(sieve.passes, _nearest(index, query.vector, mask)), query.size)
    return [index.ids[row] for row in rows]


def _nearest(index: Index, vector: bytes, mask: Mask) -> Iterable[int]:
    """The rows in the mask, nearest first; without a vector, newest first."""
    table = index.table
    if not vector:
        rows = np.flatnonzero(mask)
        published = table["published"][rows] * (table["year"][rows] > 0)  # The undated go last.
        return _in_order(rows, published + table["arrived"][rows] / 2**53)
    rows = np.flatnonzero(mask & table["has_vector"])
    if not len(rows):
        return []
    query = index.statistics.whitening.as_query(np.frombuffer(vector, "<f4"))
    return table.vectors.nearest(query, rows)


def _in_order(rows: Ints, scores: NDArray[Any]) -> Iterator[int]:
    """Sorts only as many as are asked for."""
    done, count = 0, 512
    while done < len(rows):
        yield from rows[largest(scores, count)[done:]].tolist()
        done, count = count, count * 8
