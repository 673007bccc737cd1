"""The profile as its reader sees and changes it."""

from collections import Counter

import numpy as np

from nextpaper.errors import InvalidArgument
from nextpaper.gateway.library import Catalogue, Library, checked_names
from nextpaper.gateway.naming import nearest_name
from nextpaper.gateway.profiles import build_profile, describe, saved_places, subject
from nextpaper.v1.recommender_pb2 import (
    STATE_DISMISSED,
    STATE_SAVED,
    Collection,
    Interest,
    Profile,
    UpdateProfileRequest,
)
from nextpaper.v1.stored_pb2 import Entry, Reader
from nextpaper_model.arrays import PaperArrays
from nextpaper_model.ranking import interests
from nextpaper_model.tfidf import terms_of


async def show(catalogue: Catalogue, reader: Reader) -> Profile:
    library = await catalogue.library(reader)
    saved = library.listed(STATE_SAVED)
    collections = Counter(name for entry in saved for name in entry.collections)
    return Profile(
        saved=len(saved),
        dismissed=len(library.listed(STATE_DISMISSED)),
        interests=[interest for interest, _ in await _interests(catalogue, library)],
        collections=[Collection(name=name, papers=n) for name, n in sorted(collections.items())],
        followed_tags=reader.followed_tags,
        muted_words=reader.muted_words,
        feeds=reader.feeds,
    )


async def update(catalogue: Catalogue, reader: Reader, request: UpdateProfileRequest) -> None:
    if request.HasField("followed_tags"):
        reader.followed_tags[:] = checked_names(request.followed_tags.values, "followed tags")
    if request.HasField("muted_words"):
        reader.muted_words[:] = checked_names(request.muted_words.values, "muted words")
        if idle := [phrase for phrase in reader.muted_words if not terms_of(phrase)]:
            raise InvalidArgument(f"{idle[0]!r} has no word that could be muted")
    if request.HasField("muted_interests"):
        groups = await _interests(catalogue, await catalogue.library(reader))
        names = [interest.name for interest, _ in groups]
        muted = {
            nearest_name(names, name)
            for name in checked_names(request.muted_interests.values, "interests")
        }
        for place, (_, entries) in enumerate(groups):
            for entry in entries:
                entry.muted = place in muted


async def _interests(catalogue: Catalogue, library: Library) -> list[tuple[Interest, list[Entry]]]:
    groups, entries = [], list(library.reader.entries)
    for muted in sorted({entry.muted for entry in library.listed(STATE_SAVED)}):
        profile = await build_profile(catalogue.corpus, library, muted=muted)
        labels = {paper.entry: paper.interest for paper in profile.saved}
        # A profile leaves out a work's second version, and most of a huge library.
        if rest := [place for place in saved_places(entries, "", muted) if place not in labels]:
            others = await describe(catalogue.corpus, [subject(library, entries[p]) for p in rest])
            known = PaperArrays.unpack(profile.saved_arrays).vectors
            nearest = interests.assign(others.vectors, known, np.array(list(labels.values())))
            labels |= zip(rest, nearest.tolist(), strict=True)
        for label, name in enumerate(profile.interests):
            members = [entries[place] for place in labels if labels[place] == label]
            papers = len({library.corpus_id(entry) or entry.paper_id for entry in members})
            groups.append((Interest(name=name, papers=papers, muted=muted), members))
    return groups
