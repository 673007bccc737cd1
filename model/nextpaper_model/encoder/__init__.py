"""Sentence vectors from a sentence-transformers model of the shape of BERT or MPNet."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from nextpaper_model.encoder.bert import MAX_TOKENS, Bert, Runner
from nextpaper_model.hardware import best_device, has_gpu

# No token is this long, so the rest of a huge text need not be tokenized.
_MAX_CHARACTERS = MAX_TOKENS * 30


class Encoder:
    def __init__(self, folder: Path) -> None:
        bert = Bert.load(folder)
        self.dimensions = bert.dimensions
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self._run = _fastest_runner(bert)

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One unit vector for each text."""
        encodings = self._tokenizer.encode_batch_fast([text[:_MAX_CHARACTERS] for text in texts])
        vectors = self._run([encoding.ids for encoding in encodings])
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors


def _fastest_runner(bert: Bert) -> Runner:
    # Imported here, so that a GPU machine needs no ONNX Runtime.
    if has_gpu():
        from nextpaper_model.encoder.on_torch import TorchRunner

        return TorchRunner(bert, best_device())
    from nextpaper_model.encoder.on_onnx import OnnxRunner

    return OnnxRunner(bert)
