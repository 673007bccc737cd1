"""What filters look at, as integers, so that every index filters alike."""

from calendar import timegm
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nextpaper.papers import one_line, publication_day
from nextpaper.v1.paper_pb2 import Filter
from nextpaper.v1.stored_pb2 import Record
from nextpaper_model import tfidf
from nextpaper_model.arrays import name_id
from nextpaper_model.text import fold

SECONDS_A_DAY = 86_400


class Facets(NamedTuple):
    published: int  # days since 1970
    arrived: int  # microseconds since 1970
    tags: list[int]

    @classmethod
    def of(cls, record: Record) -> Self:
        published = timegm(publication_day(record).timetuple()) // SECONDS_A_DAY
        return cls(published, record.arrived.ToMicroseconds(), tag_ids(record.paper.tags))


class Bounds(NamedTuple):
    """The least `published` and `arrived` that pass, and the tags of which one must be there."""

    published: int | None
    arrived: int | None
    tags: list[int]

    @classmethod
    def of(cls, filter: Filter) -> Self:
        since, after = filter.published_since, filter.arrived_after
        return cls(
            since.seconds // SECONDS_A_DAY if filter.HasField("published_since") else None,
            after.ToMicroseconds() + 1 if filter.HasField("arrived_after") else None,
            tag_ids(filter.tags),
        )


def tag_ids(tags: Iterable[str]) -> list[int]:
    return [name_id(fold(one_line(tag))) for tag in tags]


def packed_terms(record: Record) -> NDArray[np.uint32]:
    return np.frombuffer(record.terms, "<u4")


def keyword(term_id: int) -> str:
    return f"{term_id:08x}"


def keyword_text(record: Record) -> str:
    """For a search engine: each term's `keyword`, as often as the term occurs."""
    terms = packed_terms(record)
    ids = np.repeat(tfidf.ids_of(terms), tfidf.counts_of(terms))
    return ids.astype(">u4").tobytes().hex(" ", 4)
