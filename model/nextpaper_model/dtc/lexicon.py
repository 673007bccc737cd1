"""The fixed word table: a unit vector and an IDF for every word, listed or not."""

import math
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nextpaper_model.dtc.reading import Text
from nextpaper_model.text import words

Embed = Callable[[Sequence[str]], NDArray[np.floating]]

DIMENSIONS = 128
MAX_CORPUS_WORDS = 40_000
MAX_ABSTRACT_CHARACTERS = 5_000
SHORTEST_PIECE, LONGEST_PIECE = 3, 16


class Lexicon:
    def __init__(
        self, listed: Sequence[str], table: NDArray[np.int8], counts: NDArray[np.int32], papers: int
    ) -> None:
        self.listed = listed
        self.table = table  # [listed, DIMENSIONS], directions only
        self.counts = counts  # [listed], the papers that hold each word
        self.papers = papers
        self._rows = dict(zip(listed, range(len(listed)), strict=True))

    def idf(self, word: str) -> float:
        row = self._rows.get(word)
        return math.log((self.papers + 1) / (0.5 if row is None else self.counts.item(row) + 0.5))

    def rarities(self, wanted: Sequence[str]) -> NDArray[np.float32]:
        """IDF on a scale that ends at 1 whatever the size of the corpus."""
        rarest = math.log(2 * (self.papers + 1))
        return np.array([self.idf(word) / rarest for word in wanted], np.float32)

    def vectors(self, wanted: Sequence[str]) -> NDArray[np.float32]:
        rows = [self._rows.get(word, -1) for word in wanted]
        vectors = self.table[rows].astype(np.float32)
        if unlisted := [i for i, row in enumerate(rows) if row < 0]:
            vectors[unlisted] = self._compose([wanted[i] for i in unlisted])
        return _unit(vectors)

    def _compose(self, unlisted: list[str]) -> NDArray[np.float32]:
        """Listed pieces give a word its meaning; spelling tells it from others with the same."""
        meaning, spelling = np.zeros((2, len(unlisted), DIMENSIONS), np.float32)
        for i, word in enumerate(unlisted):
            for piece in self._pieces(word):
                meaning[i] += self.table[self._rows[piece]] * np.float32(len(piece) ** 2)
            marked = f"<{word}>".encode()
            signs = spelling[i].data  # quicker than NumPy, one number at a time
            for at in range(len(marked) - 2):
                code = zlib.crc32(marked[at : at + 4])
                signs[code % DIMENSIONS] += 1 if code >> 31 else -1
        return _unit(meaning) + _unit(spelling)

    def _pieces(self, word: str) -> Iterator[str]:
        """The longest listed piece at each place, from left to right."""
        while len(word) >= SHORTEST_PIECE:
            for length in range(min(len(word), LONGEST_PIECE), SHORTEST_PIECE - 1, -1):
                if word[:length] in self._rows:
                    yield word[:length]
                    word = word[length:]
                    break
            else:
                word = word[1:]


def build_lexicon(
    texts: Sequence[Text], pieces: Iterable[str], embed: Embed, glove: Path | None = None
) -> Lexicon:
    """List the commonest words of the texts, and the encoder's word pieces for other fields."""
    counts: Counter[str] = Counter()
    for text in texts:
        counts.update(set(words(f"{text.title} {text.abstract[:MAX_ABSTRACT_CHARACTERS]}")))
    commonest = sorted(counts, key=lambda word: (-counts[word], word))[:MAX_CORPUS_WORDS]
    listed = sorted({*commonest, *(word for piece in pieces for word in words(piece))})
    if not listed:
        raise ValueError("the papers hold no words to train on")
    listed, vectors = _read_glove(glove, set(listed)) if glove else (listed, embed(listed))
    table = np.round(127 * _unit(_reduce(vectors))).astype(np.int8)
    return Lexicon(listed, table, np.array([counts[word] for word in listed], np.int32), len(texts))


def _read_glove(path: Path, wanted: set[str]) -> tuple[list[str], NDArray[np.floating]]:
    try:
        with path.open(encoding="utf-8") as lines:
            rows = (line.partition(" ") for line in lines)
            found = {
                word: np.array(rest.split(), np.float32) for word, _, rest in rows if word in wanted
            }
        vectors = np.array(list(found.values()), np.float32)
    except ValueError as error:
        raise ValueError(f"{path} is not in GloVe's text format") from error
    if not vectors.size:
        raise ValueError(f"{path} holds none of the papers' words in GloVe's text format")
    return list(found), vectors


def _reduce(vectors: NDArray[np.floating]) -> NDArray[np.float32]:
    """Centred, on the leading principal components."""
    centred = vectors.astype(np.float32) - vectors.mean(0, dtype=np.float32)
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1][:, :DIMENSIONS]
    return np.asarray(np.pad(centred @ axes, ((0, 0), (0, DIMENSIONS - axes.shape[1]))), np.float32)


def _unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    lengths: NDArray[np.float32] = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-9), np.float32)
