"""The encoder on a CPU: an int8 ONNX Runtime graph, built from the weights in a moment."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from nextpaper_model.encoder.bert import Bert
from nextpaper_model.onnx_sessions import open_session

# Seven bits: with eight, processors without VNNI overflow their 16-bit sums.
_LARGEST_WEIGHT = 63
_BLOCK = 128
_WIDE = 768
_FUSED = "com.microsoft"


class OnnxRunner:
    """Runs each text alone, one to a core, so that no vector depends on its batch."""

    def __init__(self, bert: Bert) -> None:
        self._session = open_session(_Graph(bert).serialize())
        self._tokens = bert.token_table
        self._positions = bert.position_table
        self._bias, self._pooled = bert.attention_bias, bert.pooled
        self._cores = ThreadPoolExecutor(os.cpu_count())

    def __call__(self, texts: Sequence[list[int]]) -> NDArray[np.float32]:
        vectors = list(self._cores.map(self._pooled_state, texts))
        return np.array(vectors, np.float32).reshape(len(texts), self._tokens.shape[1])

    def _pooled_state(self, ids: list[int]) -> Any:
        inputs = {"tokens": self._tokens[ids][None], "positions": self._positions[None, : len(ids)]}
        if self._bias is not None:
            inputs["bias"] = self._bias[..., : len(ids), : len(ids)].copy()
        return self._session.run(None, inputs)[0][0, self._pooled].mean(0)


class _Graph:
    """Operations that record themselves; a value is the name of a node's output."""

    def __init__(self, bert: Bert) -> None:
        self._bert = bert
        self._bias = "" if bert.attention_bias is None else "bias"
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def serialize(self) -> bytes:
        output = self._bert.forward(self, "tokens", "positions")
        *inputs, states = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, "n", self._bert.dimensions])
            for name in ("tokens", "positions", output)
        )
        if self._bias:
            shape: list[int | str] = [1, self._bert.heads, "n", "n"]
            inputs.append(helper.make_tensor_value_info(self._bias, TensorProto.FLOAT, shape))
        graph = helper.make_graph(self._nodes, "bert", inputs, [states], self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()

    def linear(self, name: str, x: str) -> str:
        weight, bias = self._weight_and_bias(name)
        # In wide models a few inputs of the feed-forward output dwarf the rest, and would
        # leave them no precision under one scale.
        if weight.shape[1] > len(weight) >= _WIDE:
            return self._linear_by_blocks(x, weight, bias)
        scale = np.abs(weight).max(axis=1).clip(min=1e-12) / _LARGEST_WEIGHT
        quantized = np.round(weight.T / scale).astype(np.int8)
        return self._node("DynamicQuantizeMatMul", x, quantized, scale, "", bias)

    def attention(self, query: str, key: str, value: str) -> str:
        inputs = query, key, value, "", "", self._bias
        return self._node("MultiHeadAttention", *inputs, num_heads=self._bert.heads)

    def gelu(self, x: str) -> str:
        return self._node("Gelu", x)

    def add_and_norm(self, name: str, x: str, y: str) -> str:
        weights = self._weight_and_bias(name)
        return self._node("SkipLayerNormalization", x, y, *weights, epsilon=self._bert.epsilon)

    def _linear_by_blocks(
        self, x: str, weight: NDArray[np.float32], bias: NDArray[np.float32]
    ) -> str:
        outputs, inputs = weight.shape
        blocks = weight.reshape(outputs, -1, _BLOCK)
        scale = np.abs(blocks).max(axis=2).clip(min=1e-12) / 127
        quantized = (np.round(blocks / scale[..., None]) + 128).astype(np.uint8)
        form = {"K": inputs, "N": outputs, "bits": 8, "block_size": _BLOCK, "accuracy_level": 4}
        return self._node("MatMulNBits", x, quantized, scale, "", "", bias, **form)

    def _weight_and_bias(self, name: str) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        return self._bert.weights[f"{name}.weight"], self._bert.weights[f"{name}.bias"]

    def _node(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], domain=_FUSED, **attributes))
        return output

    def _constant(self, array: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return self._constants[-1].name
