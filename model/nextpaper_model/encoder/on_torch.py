"""The encoder in plain PyTorch: for GPUs, and the reference that the CPU runner is tested on."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from nextpaper_model.encoder.bert import Bert


class TorchRunner:
    def __init__(self, bert: Bert, device: torch.device) -> None:
        dtype = torch.float16 if device.type == "cuda" else torch.float32
        self._bert = bert
        self._weights = {
            name: torch.tensor(array, dtype=dtype, device=device)
            for name, array in bert.weights.items()
        }
        self._tokens = torch.tensor(bert.token_table, dtype=dtype, device=device)
        self._positions = torch.tensor(bert.position_table, dtype=dtype, device=device)
        bias = bert.attention_bias
        self._bias = None if bias is None else torch.tensor(bias, dtype=dtype, device=device)

    @torch.inference_mode()
    def __call__(self, texts: Sequence[list[int]]) -> NDArray[np.float32]:
        # Texts of one length go together, which needs neither padding nor masks.
        batches = defaultdict(list)
        for row, ids in enumerate(texts):
            batches[len(ids)].append(row)
        vectors = np.empty((len(texts), self._bert.dimensions), np.float32)
        for length, rows in batches.items():
            tokens = self._tokens[torch.tensor([texts[row] for row in rows])]
            states = self._bert.forward(self, tokens, self._positions[:length])
            vectors[rows] = states[:, self._bert.pooled].float().mean(1).cpu().numpy()
        return vectors

    def linear(self, name: str, x: Tensor) -> Tensor:
        return functional.linear(x, *self._weight_and_bias(name))

    def attention(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        query, key, value = (
            x.view(*x.shape[:2], self._bert.heads, -1).transpose(1, 2) for x in (query, key, value)
        )
        tokens = query.shape[2]
        bias = None if self._bias is None else self._bias[..., :tokens, :tokens]
        attended = functional.scaled_dot_product_attention(query, key, value, bias)
        return attended.transpose(1, 2).flatten(2)

    def gelu(self, x: Tensor) -> Tensor:
        return functional.gelu(x)

    def add_and_norm(self, name: str, x: Tensor, y: Tensor) -> Tensor:
        weight, bias = self._weight_and_bias(name)
        return functional.layer_norm(x + y, weight.shape, weight, bias, self._bert.epsilon)

    def _weight_and_bias(self, name: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
