"""Words and readings as the arrays that the network takes."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nextpaper_model.dtc.lexicon import Lexicon
from nextpaper_model.dtc.reading import NO_WORD, Reading

CHARACTERS = 16  # the first bytes of a word


class Batch(NamedTuple):
    rows: NDArray[np.int64]  # [texts, words]: each word's row in some table, whose row 0 is padding
    lengths: NDArray[np.int64]  # [texts]
    titles: NDArray[np.int64]  # [texts]


class Words(NamedTuple):
    """What words are before any layer has seen them."""

    characters: NDArray[np.int32]  # [words, CHARACTERS]
    vectors: NDArray[np.float32]  # [words, DIMENSIONS], of unit length
    rarities: NDArray[np.float32]  # [words], IDF from 0 to 1


def batch(readings: Sequence[Reading], row: Callable[[str], int]) -> Batch:
    lengths = np.array([len(reading.words) for reading in readings])
    titles = np.array([reading.title_length for reading in readings])
    rows = np.zeros((len(readings), lengths.max()), np.int64)
    running = chain.from_iterable(reading.words for reading in readings)
    rows[np.arange(rows.shape[1]) < lengths[:, None]] = np.fromiter(map(row, running), np.int64)
    return Batch(rows, lengths, titles)


def describe(words: Sequence[str], lexicon: Lexicon) -> Words:
    spelled = np.array([word.encode() for word in words], f"S{CHARACTERS}")
    real = np.array([word != NO_WORD for word in words], bool)
    return Words(
        spelled.view(np.uint8).reshape(-1, CHARACTERS).astype(np.int32),
        lexicon.vectors(words) * real[:, None],
        lexicon.rarities(words) * real,
    )


class Numbering(dict[str, int]):
    """Gives each word the next row when it is first looked up."""

    def __init__(self) -> None:
        super().__init__({NO_WORD: 0})
        self.words = [NO_WORD]

    def __missing__(self, word: str) -> int:
        self[word] = row = len(self.words)
        self.words.append(word)
        return row
