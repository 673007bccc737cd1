"""Step 1 of a request: from a library to weighted papers in named interests."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self
from zlib import crc32

import numpy as np

from nextpaper import api
from nextpaper.errors import NotFound
from nextpaper.gateway.library import Library
from nextpaper.gateway.naming import interest_name, nearest_name
from nextpaper.store.facets import SECONDS_A_DAY
from nextpaper.v1.cached_pb2 import CachedProfile
from nextpaper.v1.corpus_pb2 import DescribeRequest
from nextpaper.v1.recommender_pb2 import STATE_DISMISSED, STATE_FORGOTTEN, STATE_SAVED
from nextpaper.v1.stored_pb2 import Entry, Record
from nextpaper_model.arrays import Floats, Ints, PaperArrays
from nextpaper_model.ranking import interests

# A save fades by half of what it can lose in this time, down to _OLDEST_WEIGHT of the latest's.
_HALF_LIFE_DAYS = 180
_OLDEST_WEIGHT = 0.3
_PROFILED = 1000
_LATEST = 100
_DISMISSED = 500
_NAMING_TITLES = 30


@dataclass(frozen=True)
class Profile:
    """A CachedProfile, with its arrays unpacked."""

    cached: CachedProfile
    papers: Sequence[CachedProfile.Saved]
    saved: PaperArrays
    weights: Floats
    interests: Ints

    @classmethod
    def of(cls, cached: CachedProfile, interest: str = "") -> Self:
        papers, saved = list(cached.saved), PaperArrays.unpack(cached.saved_arrays)
        if interest:
            label = nearest_name(cached.interests, interest)
            rows = [row for row, paper in enumerate(papers) if paper.interest == label]
            papers, saved = [papers[row] for row in rows], saved[rows]
        weights = np.array([paper.weight for paper in papers], np.float32)
        labels = np.array([paper.interest for paper in papers], np.int64)
        return cls(cached, papers, saved, weights / weights.sum(), labels)


async def build_profile(
    corpus: api.Corpus, library: Library, collection: str = "", muted: bool = False
) -> CachedProfile:
    """Of one collection or the whole library; with `muted`, of the muted interests instead."""
    reader, entries = library.reader, list(library.reader.entries)
    places = _sample(entries, saved_places(entries, collection, muted))
    if collection and not places:
        raise NotFound(f"the library has no collection named {collection!r}")
    saved = await describe(corpus, [subject(library, entries[place]) for place in places])
    weights = _recency([entries[place] for place in places])
    # Each work once, heaviest first. Ties go by hash, so the list's head is a fair sample.
    once = np.unique(saved.works, return_index=True)[1]
    order = once[np.argsort(-weights[once], kind="stable")]
    saved, weights = saved[order], weights[order]
    known = (library.corpus_id(entry) for entry in entries if entry.state != STATE_FORGOTTEN)
    profile = CachedProfile(
        saved_arrays=saved.pack(),
        known_ids=filter(None, known),
        followed_tags=reader.followed_tags,
        muted_words=reader.muted_words,
        degraded=library.degraded,
    )
    labels = interests.group(saved.vectors)
    for row, weight, label in zip(order.tolist(), weights.tolist(), labels.tolist(), strict=True):
        entry = entries[places[row]]
        id = library.corpus_id(entry)
        profile.saved.add(
            paper_id=id or entry.paper_id,
            title=entry.own.paper.title,
            weight=weight,
            interest=label,
            entry=places[row],
            in_corpus=bool(id),
        )
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)[:_NAMING_TITLES]
        titles = [profile.saved[row].title for row in rows.tolist()]
        profile.interests.append(interest_name(titles, saved.terms[rows], profile.interests))
    dismissed = sorted((e for e in entries if e.state == STATE_DISMISSED), key=_seconds)
    if dismissed:
        subjects = [subject(library, entry) for entry in dismissed[-_DISMISSED:]]
        profile.dismissed_arrays = (await describe(corpus, subjects)).pack()
    return profile


def saved_places(entries: Sequence[Entry], collection: str, muted: bool) -> list[int]:
    return [
        place
        for place, entry in enumerate(entries)
        if entry.state == STATE_SAVED
        and (collection in entry.collections if collection else entry.muted == muted)
    ]


async def describe(corpus: api.Corpus, records: Sequence[Record]) -> PaperArrays:
    return PaperArrays.unpack((await corpus.describe(DescribeRequest(records=records))).arrays)


def outside(own: Record) -> Record:
    """For Describe: the record under an id that no paper of the corpus can have."""
    record = Record(id=f"\0{own.id}", paper=own.paper, terms=own.terms)
    record.vector, record.encoder = own.vector, own.encoder
    return record


def subject(library: Library, entry: Entry) -> Record:
    id = library.corpus_id(entry)
    return Record(id=id, paper=entry.own.paper) if id else outside(entry.own)


def _sample(entries: Sequence[Entry], places: list[int]) -> list[int]:
    """Of a huge library: the latest saves, and an even sample of the rest."""
    if len(places) <= _PROFILED:
        return places
    latest = sorted(places, key=lambda place: (-_seconds(entries[place]), -place))
    rest = sorted(latest[_LATEST:], key=lambda place: crc32(entries[place].paper_id.encode()))
    return latest[:_LATEST] + rest[: _PROFILED - _LATEST]


def _seconds(entry: Entry) -> int:
    return entry.time.seconds


def _recency(entries: Sequence[Entry]) -> Floats:
    # In whole days, so that the order of one import's batches counts for nothing.
    times = np.array([_seconds(entry) for entry in entries], np.int64)
    ages = (times.max(initial=0) - times) // SECONDS_A_DAY
    weights = _OLDEST_WEIGHT + (1 - _OLDEST_WEIGHT) * 0.5 ** (ages / _HALF_LIFE_DAYS)
    return np.asarray(weights, np.float32)
