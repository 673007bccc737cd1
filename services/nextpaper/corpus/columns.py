"""Append-only columns of numbers, which cost no Python object a row."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nextpaper_model.arrays import Ints


class Column:
    def __init__(self, values: NDArray[Any]) -> None:
        self._room = self.values = values

    def extend(self, values: ArrayLike) -> None:
        new = np.asarray(values, self.values.dtype)
        start, end = len(self.values), len(self.values) + len(new)
        if end > len(self._room):
            self._room = np.empty((end + end // 2, *new.shape[1:]), new.dtype)
            self._room[:start] = self.values
        self._room[start:end] = new
        self.values = self._room[:end]


class Ragged:
    """Rows of any length."""

    def __init__(self, values: NDArray[Any], starts: Ints) -> None:
        self.flat, self.starts = Column(values), Column(starts)

    def extend(self, rows: Sequence[Any]) -> None:
        self.starts.extend(self.starts.values[-1] + np.cumsum([len(row) for row in rows]))
        self.flat.extend(np.concatenate([np.asarray(row, self.flat.values.dtype) for row in rows]))

    def __getitem__(self, row: int) -> NDArray[Any]:
        return self.flat.values[self.starts.values[row] : self.starts.values[row + 1]]

    def take(self, rows: Ints) -> tuple[NDArray[Any], Ints]:
        """The values of those rows, and where each row starts among them."""
        first, lengths = self.starts.values[rows], self.lengths(rows)
        starts = np.concatenate([[0], np.cumsum(lengths)])
        places = np.repeat(first - starts[:-1], lengths) + np.arange(starts[-1])
        return self.flat.values[places], starts

    def only(self, kept: NDArray[np.bool_]) -> tuple[NDArray[Any], Ints]:
        """As `take`, in a tenth of the memory when most rows are wanted."""
        lengths = np.diff(self.starts.values)
        starts = np.concatenate([[0], np.cumsum(lengths[kept])])
        return self.flat.values[np.repeat(kept, lengths)], starts

    def lengths(self, rows: Ints) -> Ints:
        lengths: Ints = self.starts.values[rows + 1] - self.starts.values[rows]
        return lengths

    def rows_with_any(self, values: Sequence[int]) -> Ints:
        places = np.flatnonzero(np.isin(self.flat.values, values))
        return np.searchsorted(self.starts.values, places, "right") - 1
