"""One safetensors file holds the network's parameters and its word table."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from nextpaper_model.bundle import Bundle
from nextpaper_model.dtc.lexicon import Lexicon

SHIPPED = Bundle().dtc

Parameters = dict[str, NDArray[np.float32]]


def save_weights(path: Path, parameters: Parameters, lexicon: Lexicon) -> None:
    table: dict[str, NDArray[Any]] = {
        "lexicon.listed": np.frombuffer("\n".join(lexicon.listed).encode(), np.uint8),
        "lexicon.table": lexicon.table,
        "lexicon.counts": lexicon.counts,
        "lexicon.papers": np.array(lexicon.papers),
    }
    replace_file(path, save({**parameters, **table}))


def load_weights(path: Path) -> tuple[Parameters, Lexicon]:
    arrays = load_file(path)
    lexicon = Lexicon(
        arrays.pop("lexicon.listed").tobytes().decode().split("\n"),
        arrays.pop("lexicon.table"),
        arrays.pop("lexicon.counts"),
        int(arrays.pop("lexicon.papers")),
    )
    return arrays, lexicon


def replace_file(path: Path, content: bytes) -> None:
    """A reader finds the old file or the new one, never a part."""
    partial = path.with_name(f"{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)
