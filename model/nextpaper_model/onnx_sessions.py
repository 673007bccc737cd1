"""ONNX Runtime, set up the one way that both networks use it."""

import os
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

# Unless this is set before it loads, ONNX Runtime reports its use to Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime


def open_session(graph: bytes, weights: Mapping[str, NDArray[Any]] | None = None) -> Any:
    """It runs on its caller's thread alone. `weights` are those that the graph leaves out."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    if weights:
        values = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, weights.values()))
        options.add_external_initializers(list(weights), values)
    return onnxruntime.InferenceSession(graph, options)
