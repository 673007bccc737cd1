"""Papers as the arrays that ranking reads."""

from dataclasses import dataclass, fields
from hashlib import blake2b
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save
from scipy.sparse import csr_array, vstack

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]

NAME_IDS = 1 << 62
# A column that this share of the rows use is quicker to multiply as a dense one.
_DENSE_SHARE = 0.04


def name_id(name: str) -> int:
    """The number that stands for a paper's id, an author or a tag, in every process."""
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest()) % NAME_IDS


@dataclass(frozen=True)
class PaperArrays:
    """A row for each paper. The sparse arrays' columns are hashes."""

    keys: Ints  # of the ids
    works: Ints  # equal for the versions of one work
    vectors: Floats  # whitened and of unit length; zero where there is none yet
    terms: csr_array  # TF-IDF, of unit length
    commonness: Floats  # about the mean TF-IDF cosine with the whole corpus
    authors: csr_array  # by IDF, of unit length
    references: csr_array
    tags: csr_array
    years: Floats  # NaN where unknown
    is_new: NDArray[np.bool_]  # too new for a lack of saves or citations to mean anything

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(**{name: array[rows] for name, array in vars(self).items()})

    @classmethod
    def stack(cls, first: Self, second: Self) -> Self:
        def join(a: Any, b: Any) -> Any:
            return vstack([a, b], "csr") if isinstance(a, csr_array) else np.concatenate([a, b])

        return cls(**{name: join(a, getattr(second, name)) for name, a in vars(first).items()})

    def pack(self) -> bytes:
        tensors = {}
        for name, array in vars(self).items():
            if isinstance(array, csr_array):
                tensors[f"{name}.data"], tensors[f"{name}.indices"] = array.data, array.indices
                tensors[f"{name}.indptr"] = array.indptr
            else:
                tensors[name] = array
        return save(tensors)

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        tensors = load(data)

        def read(name: str) -> Any:
            if name in tensors:
                return tensors[name]
            return hashed(*(tensors[f"{name}.{part}"] for part in ("data", "indices", "indptr")))

        return cls(**{field.name: read(field.name) for field in fields(cls)})


def hashed(values: Floats, ids: NDArray[Any], starts: NDArray[Any]) -> csr_array:
    return csr_array((values, ids, starts), shape=(len(starts) - 1, NAME_IDS))


def row_numbers(starts: NDArray[Any]) -> Ints:
    """The row of each stored value."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def row_sums(values: NDArray[Any], starts: NDArray[Any]) -> Floats:
    sums, filled = np.zeros(len(starts) - 1, np.float32), np.diff(starts) > 0
    sums[filled] = np.add.reduceat(values, starts[:-1][filled], dtype=np.float32)
    return sums


def unit_rows(values: Floats, starts: NDArray[Any]) -> Floats:
    lengths = np.sqrt(row_sums(values**2, starts))
    return np.asarray(values / np.repeat(lengths, np.diff(starts)), np.float32)


def unit(vectors: NDArray[Any]) -> Floats:
    """Zero vectors stay zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / lengths.clip(min=1e-12), np.float32)


def products(a: csr_array, b: csr_array) -> Floats:
    """The dot product of each row of `a` with each row of `b`."""
    split = a.shape[0]
    return _shared_products(vstack([a, b], "csr"), slice(split), slice(split, None))


def self_products(array: csr_array, first: int) -> Floats:
    """The dot product of each of the first rows with every row. No row has a column twice."""
    result = _shared_products(array, slice(first), slice(None))
    np.fill_diagonal(result, row_sums(array.data**2, array.indptr)[:first])
    return result


def _shared_products(array: csr_array, left: slice, right: slice) -> Floats:
    """Over the columns that several rows use. BLAS takes the few that are most of the work."""
    _, columns, uses = np.unique(array.indices, return_inverse=True, return_counts=True)

    def only(kept: NDArray[np.bool_]) -> csr_array:
        places = np.flatnonzero(kept[columns])
        parts = array.data[places], kept.cumsum()[columns[places]] - 1
        return csr_array((*parts, places.searchsorted(array.indptr)), (array.shape[0], kept.sum()))

    most = max(1, _DENSE_SHARE * array.shape[0])
    rare, common = only((uses > 1) & (uses <= most)), only(uses > most).toarray()
    result: Floats = (rare[left] @ rare[right].T).toarray() + common[left] @ common[right].T
    return result


def weighted_sum(array: csr_array, weights: Floats) -> tuple[Ints, Floats]:
    """The ids of the columns in use, ascending, and the weighted sum of each."""
    ids, columns = np.unique(array.indices, return_inverse=True)
    values = array.data * np.repeat(weights, np.diff(array.indptr))
    return ids, np.bincount(columns, values, len(ids)).astype(np.float32)


def look_up(ids: Ints, values: NDArray[Any], wanted: Ints, default: float = 0) -> NDArray[Any]:
    """The value for each wanted id, from ascending `ids`."""
    if not len(ids):
        return np.full(len(wanted), default, values.dtype)
    places = np.searchsorted(ids, wanted).clip(max=len(ids) - 1)
    return np.where(ids[places] == wanted, values[places], default)


def largest(values: NDArray[Any], count: int) -> Ints:
    """The places of the largest values, largest first."""
    if count >= len(values):
        return np.argsort(-values, kind="stable")
    places = np.sort(np.argpartition(values, len(values) - count - 1)[len(values) - count :])
    return places[np.argsort(-values[places], kind="stable")]
