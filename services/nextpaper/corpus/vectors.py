"""The corpus's sentence vectors, and the search among them."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from nextpaper.corpus.columns import Column
from nextpaper_model.arrays import Floats, Ints

_SHORTLIST = 4096
_SHORTLIST_SHARE = 0.015
# Of a shortlist's best eighth, the signs miss about one in a hundred.
_TRUSTED = 8
_ROWS_AT_ONCE = 16_384


class Vectors:
    """Each vector in int8 with a scale; and its signs, which are an eighth as much to read."""

    def __init__(self, codes: NDArray[np.int8], scales: Floats) -> None:
        self._scales = Column(scales)
        self._start(codes)

    @property
    def codes(self) -> NDArray[np.int8]:
        """Without columns until some row has a vector."""
        return self._codes.values

    @property
    def scales(self) -> Floats:
        return self._scales.values

    def __getitem__(self, rows: Ints) -> Floats:
        vectors: Floats = self.codes.take(rows, 0) * self.scales[rows, None]
        return vectors

    def extend(self, vectors: Sequence[bytes]) -> None:
        """Each is float16. An empty one becomes a row of zeros."""
        width = max(self.codes.shape[1], max(map(len, vectors)) // 2)
        if width > self.codes.shape[1]:
            self._start(np.zeros((len(self.codes), width), np.int8))
        data = b"".join(vector or bytes(2 * width) for vector in vectors)
        rows = np.frombuffer(data, "<f2").reshape(len(vectors), width).astype(np.float32)
        scales = abs(rows).max(1, initial=1e-12) / 127
        codes = np.rint(rows / scales[:, None]).astype(np.int8)
        self._scales.extend(scales)
        self._codes.extend(codes)
        self._add_signs(codes)

    def nearest(self, query: Floats, rows: Ints) -> Iterator[int]:
        """The rows by their product with the query: signs pick a shortlist, vectors order it."""
        size = max(_SHORTLIST, int(_SHORTLIST_SHARE * len(rows)))
        given = rows[:0]
        if len(rows) > size:
            distances = self._distances(query)[rows]
            within = np.bincount(distances).cumsum()
            while len(rows) > size:
                shortlist = rows[distances <= within.searchsorted(size)]
                best = self._ordered(query, shortlist, given)[: size // _TRUSTED]
                yield from best.tolist()
                given, size = np.concatenate([given, best]), size * _TRUSTED
        yield from self._ordered(query, rows, given).tolist()

    def _start(self, codes: NDArray[np.int8]) -> None:
        self._codes = Column(codes)
        self._signs = [Column(np.zeros(0, np.uint64)) for _ in range(0, codes.shape[1], 64)]
        for start in range(0, len(codes), _ROWS_AT_ONCE):
            self._add_signs(codes[start : start + _ROWS_AT_ONCE])

    def _add_signs(self, codes: NDArray[np.int8]) -> None:
        for column, words in zip(self._signs, _packed(codes > 0).T, strict=True):
            column.extend(words)

    def _distances(self, query: Floats) -> NDArray[np.uint16]:
        """How many signs differ, in the half of the dimensions where the query is largest."""
        signs, counted = _packed(np.stack([query > 0, abs(query) >= np.median(abs(query))]))
        distances = np.zeros(len(self.codes), np.uint16)
        for column, word, mask in zip(self._signs, signs, counted, strict=True):
            distances += np.bitwise_count((column.values ^ word) & mask)
        return distances

    def _ordered(self, query: Floats, rows: Ints, left_out: Ints) -> Ints:
        rows = rows[~np.isin(rows, left_out)]
        parts = np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
        # Unlike `@`, einsum makes no copy in float32.
        products = [np.einsum("ij,j", self.codes.take(part, 0), query) for part in parts]
        return rows[np.argsort(-np.concatenate(products) * self.scales[rows], kind="stable")]


def _packed(bits: NDArray[np.bool_]) -> NDArray[np.uint64]:
    packed = np.packbits(bits, axis=1)
    return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view(np.uint64)
