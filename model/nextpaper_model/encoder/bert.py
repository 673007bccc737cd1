"""The layers of BERT and MPNet, written once over four operations that each runner supplies."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

Value = TypeVar("Value")
# From each text's token ids to its last layer's states, pooled.
Runner = Callable[[Sequence[list[int]]], NDArray[np.float32]]

FILES = ("config.json", "1_Pooling/config.json", "tokenizer.json", "model.safetensors")
MAX_TOKENS = 192
_POOLED_TOKENS = {"pooling_mode_mean_tokens": slice(None), "pooling_mode_cls_token": slice(1)}
_BERT_NAMES = {
    "attention.attn.q": "attention.self.query",
    "attention.attn.k": "attention.self.key",
    "attention.attn.v": "attention.self.value",
    "attention.attn.o": "attention.output.dense",
    "attention.LayerNorm": "attention.output.LayerNorm",
}


class Operations(Protocol[Value]):
    """`name` is the prefix of the operation's weights."""

    def linear(self, name: str, x: Value) -> Value: ...

    def attention(self, query: Value, key: Value, value: Value) -> Value: ...

    def gelu(self, x: Value) -> Value: ...

    def add_and_norm(self, name: str, x: Value, y: Value) -> Value: ...


@dataclass(frozen=True)
class Bert:
    weights: dict[str, NDArray[np.float32]]
    position_table: NDArray[np.float32]
    attention_bias: NDArray[np.float32] | None  # MPNet's: [1, heads, tokens, tokens]
    pooled: slice  # the tokens whose mean state is the text's vector
    dimensions: int
    layers: int
    heads: int
    epsilon: float

    @classmethod
    def load(cls, folder: Path) -> Self:
        config, pooling = (json.loads((folder / name).read_text()) for name in FILES[:2])
        if config["model_type"] not in ("bert", "mpnet"):
            raise ValueError(f"it must be a BERT or MPNet model, not {config['model_type']}")
        modes = "+".join(mode for mode in pooling if "pooling_mode" in mode and pooling[mode])
        if modes not in _POOLED_TOKENS:
            raise ValueError(f"it must pool by the mean or the first token, not by {modes}")
        weights = {
            _bert_name(name): array.astype(np.float32, copy=False)
            for name, array in load_file(folder / "model.safetensors").items()
        }
        positions = weights["embeddings.position_embeddings.weight"]
        if config["model_type"] == "mpnet":
            positions = positions[config["pad_token_id"] + 1 :]
            bias = _by_distance(weights["encoder.relative_attention_bias.weight"])
        else:
            positions = positions + weights["embeddings.token_type_embeddings.weight"][0]
            bias = None
        return cls(
            weights,
            positions,
            bias,
            _POOLED_TOKENS[modes],
            config["hidden_size"],
            config["num_hidden_layers"],
            config["num_attention_heads"],
            config["layer_norm_eps"],
        )

    @property
    def token_table(self) -> NDArray[np.float32]:
        return self.weights["embeddings.word_embeddings.weight"]

    def forward(self, do: Operations[Value], tokens: Value, positions: Value) -> Value:
        """All values are [texts, tokens, dimensions]."""
        x = do.add_and_norm("embeddings.LayerNorm", tokens, positions)
        for number in range(self.layers):
            layer = f"encoder.layer.{number}"
            parts = (do.linear(f"{layer}.attention.self.{p}", x) for p in ("query", "key", "value"))
            attended = do.linear(f"{layer}.attention.output.dense", do.attention(*parts))
            x = do.add_and_norm(f"{layer}.attention.output.LayerNorm", attended, x)
            hidden = do.gelu(do.linear(f"{layer}.intermediate.dense", x))
            output = do.linear(f"{layer}.output.dense", hidden)
            x = do.add_and_norm(f"{layer}.output.LayerNorm", output, x)
        return x


def _bert_name(name: str) -> str:
    for mpnet, bert in _BERT_NAMES.items():
        name = name.replace(mpnet, bert)
    return name


def _by_distance(buckets: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each direction has 16 buckets: one for each distance up to 8, then two to an octave."""
    ahead = np.arange(MAX_TOKENS) - np.arange(MAX_TOKENS)[:, None]
    distances = np.abs(ahead)
    far = np.minimum(2 + 2 * np.log2(distances.clip(min=8)), 15).astype(int)
    return buckets.T[None, :, np.where(distances < 8, distances, far) + 16 * (ahead > 0)]
