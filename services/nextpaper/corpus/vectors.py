"""The corpus's sentence vectors, and the search among them."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from nextpaper.corpus.columns import Column
from nextpaper_model.arrays import Floats, Ints, unit

_SHORTLIST = 4096
_SHORTLIST_SHARE = 0.015
# Of a shortlist's best eighth, the signs miss about one in a hundred.
_TRUSTED = 8
_ROWS_AT_ONCE = 16_384


class Vectors:
    """Beside each vector it keeps the signs, which are a sixteenth as much to read."""

    def __init__(self, values: NDArray[np.float16]) -> None:
        self._start(values)

    @property
    def values(self) -> NDArray[np.float16]:
        """Without columns until some row has a vector."""
        return self._values.values

    def extend(self, vectors: Sequence[bytes]) -> None:
        """An empty vector becomes a row of zeros."""
        width = max(self.values.shape[1], max(map(len, vectors)) // 2)
        if width > self.values.shape[1]:
            self._start(np.zeros((len(self.values), width), np.float16))
        data = b"".join(vector or bytes(2 * width) for vector in vectors)
        rows = np.frombuffer(data, "<f2").reshape(len(vectors), width)
        self._values.extend(rows)
        self._add_signs(rows)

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

    def _start(self, values: NDArray[np.float16]) -> None:
        self._values = Column(values)
        self._signs = [Column(np.zeros(0, np.uint64)) for _ in range(0, values.shape[1], 64)]
        for start in range(0, len(values), _ROWS_AT_ONCE):
            self._add_signs(values[start : start + _ROWS_AT_ONCE])

    def _add_signs(self, rows: NDArray[np.float16]) -> None:
        for column, words in zip(self._signs, _packed(rows.view(np.int16) > 0).T, strict=True):
            column.extend(words)

    def _distances(self, query: Floats) -> NDArray[np.uint16]:
        """How many signs differ, in the half of the dimensions where the query is largest."""
        signs, counted = _packed(np.stack([query > 0, abs(query) >= np.median(abs(query))]))
        distances = np.zeros(len(self.values), np.uint16)
        for column, word, mask in zip(self._signs, signs, counted, strict=True):
            distances += np.bitwise_count((column.values ^ word) & mask)
        return distances

    def _ordered(self, query: Floats, rows: Ints, left_out: Ints) -> Ints:
        import torch  # NumPy has no fast float16, and commands that never rank need not import it.

        rows, half = rows[~np.isin(rows, left_out)], torch.from_numpy(unit(query)).half()
        parts = np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
        products = [torch.from_numpy(self.values.take(part, 0)).mv(half) for part in parts]
        return rows[np.argsort(-torch.cat(products).float().numpy(), kind="stable")]


def _packed(bits: NDArray[np.bool_]) -> NDArray[np.uint64]:
    packed = np.packbits(bits, axis=1)
    return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view(np.uint64)
