"""Records as rows of numbers: all that filtering and ranking read, without the text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextpaper.corpus.columns import Column, Ragged
from nextpaper.corpus.vectors import Vectors
from nextpaper.store.facets import Facets, packed_terms
from nextpaper.v1.stored_pb2 import Record
from nextpaper_model.arrays import Ints, name_id
from nextpaper_model.text import author_key

# Past this, an author is one of a consortium and says little about the paper.
_AUTHORS = 30
_FACTS = {
    "key": np.int64,
    "stamp": np.int64,  # of the revision
    "published": np.int64,
    "arrived": np.int64,
    "year": np.int16,
    "alive": np.bool_,
    "retracted": np.bool_,
    "has_vector": np.bool_,
    "linked": np.bool_,
}
_RAGGED = {"terms": np.uint32, "authors": np.int64, "references": np.int64, "tags": np.int64}


def stamp(record: Record) -> int:
    return name_id(f"{record.revision} {record.id}")


class Table:
    def __init__(self, encoder: str, arrays: dict[str, NDArray[Any]] | None = None) -> None:
        """Only `encoder`'s vectors are kept. `arrays` is what `arrays()` gave."""
        self._encoder = encoder
        given = arrays or {}
        self._facts = {
            name: Column(given.get(name, np.zeros(0, kind))) for name, kind in _FACTS.items()
        }
        self.vectors = Vectors(
            given.get("vectors", np.zeros((0, 0), np.int8)),
            given.get("scales", np.zeros(0, np.float32)),
        )
        self.terms, self.authors, self.references, self.tags = (
            Ragged(
                given.get(name, np.zeros(0, kind)), given.get(f"{name}.starts", np.zeros(1, int))
            )
            for name, kind in _RAGGED.items()
        )

    def __len__(self) -> int:
        return len(self["key"])

    def __getitem__(self, fact: str) -> NDArray[Any]:
        return self._facts[fact].values

    def append(self, records: Sequence[Record]) -> Ints:
        """Returns the new rows."""
        rows = np.arange(len(self), len(self) + len(records))
        if not records:
            return rows
        facets = [Facets.of(record) for record in records]
        vectors = [r.vector if r.encoder == self._encoder else b"" for r in records]
        self.vectors.extend(vectors)
        for column, *values in zip(
            self._facts.values(), *map(_facts, records, facets, vectors), strict=True
        ):
            column.extend(values)
        self.terms.extend([packed_terms(record) for record in records])
        self.authors.extend([_author_ids(record) for record in records])
        self.references.extend([sorted(map(name_id, r.paper.references)) for r in records])
        self.tags.extend([sorted(set(f.tags)) for f in facets])
        return rows

    def arrays(self) -> dict[str, NDArray[Any]]:
        arrays = {name: self[name] for name in _FACTS}
        arrays |= {"vectors": self.vectors.codes, "scales": self.vectors.scales}
        for name in _RAGGED:
            ragged: Ragged = getattr(self, name)
            arrays |= {name: ragged.flat.values, f"{name}.starts": ragged.starts.values}
        return arrays

    def without_dead_rows(self) -> "Table":
        alive = self["alive"]
        arrays = {name: self[name][alive] for name in _FACTS}
        arrays |= {"vectors": self.vectors.codes[alive], "scales": self.vectors.scales[alive]}
        for name in _RAGGED:
            arrays[name], arrays[f"{name}.starts"] = getattr(self, name).only(alive)
        return Table(self._encoder, arrays)


def _facts(record: Record, facets: Facets, vector: bytes) -> tuple[int, ...]:
    """In the order of _FACTS."""
    paper = record.paper
    numbers = name_id(record.id), stamp(record), facets.published, facets.arrived, paper.year
    return *numbers, True, paper.retracted, bool(vector), record.linked


def _author_ids(record: Record) -> list[int]:
    keys = set(map(author_key, record.paper.authors[:_AUTHORS])) - {"", "others"}
    return sorted(map(name_id, keys))
