"""What the corpus as a whole looks like, and papers weighed against that."""

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextpaper.corpus.table import Table
from nextpaper.store.facets import SECONDS_A_DAY
from nextpaper_model import tfidf
from nextpaper_model.arrays import Floats, Ints, PaperArrays, hashed, row_sums, unit, unit_rows
from nextpaper_model.whitening import Whitening

_NEW_DAYS = 180


class Statistics:
    def __init__(self, arrays: dict[str, NDArray[Any]] | None = None) -> None:
        """`arrays` is what `arrays()` gave."""
        given = arrays or {}
        self._papers = int(given.get("papers", 0))
        # How many papers have each term or author.
        self._frequencies = given.get("frequencies", np.zeros(tfidf.TERM_IDS, np.int32))
        # The sum of x xᵀ over the vectors, each with a 1 appended: so also their sum and count.
        self._moments = given.get("moments", np.zeros((1, 1)))
        self._whitening: Whitening | None = None

    def count(self, table: Table, rows: Ints, sign: int) -> None:
        """Adds (+1) or takes back (-1) the part of these rows."""
        self._papers += sign * len(rows)
        np.add.at(self._frequencies, tfidf.ids_of(table.terms.take(rows)[0]), np.int32(sign))
        np.add.at(self._frequencies, table.authors.take(rows)[0] % tfidf.TERM_IDS, np.int32(sign))
        vectors = table.vectors[rows[table["has_vector"][rows]]].astype(np.float64)
        if len(vectors):
            extended = np.column_stack([vectors, np.ones(len(vectors))])
            self._moments = self._moments + sign * (extended.T @ extended)
            self._whitening = None

    @property
    def whitening(self) -> Whitening:
        self._whitening = self._whitening or Whitening.from_moments(self._moments)
        return self._whitening

    def describe(self, table: Table, rows: Ints, inside: bool = True) -> PaperArrays:
        """Papers that are not `inside` the corpus are weighed as if they had joined it."""
        keys, years = table["key"][rows], table["year"][rows]
        packed, starts = table.terms.take(rows)
        ids = tfidf.ids_of(packed)
        papers = self._papers + (0 if inside else len(rows))
        frequencies = self.papers_with(ids, inside)
        weights = unit_rows(tfidf.weigh(tfidf.counts_of(packed), frequencies, papers), starts)
        authors, author_starts = table.authors.take(rows)
        written = self.papers_with(authors, inside)
        rarities = np.log((3 + papers) / (1 + written), dtype=np.float32).clip(min=0.1)
        references, tags = table.references.take(rows), table.tags.take(rows)
        return PaperArrays(
            keys=keys,
            works=keys.copy(),
            vectors=self._whitened(table.vectors[rows], table["has_vector"][rows]),
            terms=hashed(weights, ids, starts),
            commonness=row_sums(weights**2 * (frequencies - 1) / (papers + 100), starts),
            authors=hashed(unit_rows(rarities, author_starts), authors, author_starts),
            references=hashed(np.ones(len(references[0]), np.float32), *references),
            tags=hashed(np.ones(len(tags[0]), np.float32), *tags),
            years=np.where(years, years, np.nan).astype(np.float32),
            is_new=table["published"][rows] > time.time() // SECONDS_A_DAY - _NEW_DAYS,
        )

    def arrays(self) -> dict[str, NDArray[Any]]:
        papers = np.array(self._papers)
        return {"papers": papers, "frequencies": self._frequencies, "moments": self._moments}

    def papers_with(self, ids: NDArray[Any], inside: bool = True) -> NDArray[np.int32]:
        """For each term or author."""
        frequencies: NDArray[np.int32] = self._frequencies.take(ids & (tfidf.TERM_IDS - 1))
        if not inside:
            _, places, counts = np.unique(ids, return_inverse=True, return_counts=True)
            frequencies += counts[places]
        return frequencies

    def _whitened(self, vectors: Floats, present: NDArray[np.bool_]) -> Floats:
        result = np.zeros((len(vectors), self.whitening.dimensions), np.float32)
        if present.any() and self.whitening.dimensions:
            result[present] = unit(self.whitening.apply(vectors[present]))
        return result
