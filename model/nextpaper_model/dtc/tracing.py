"""Traces the network into the graphs that a CPU serves. `make graphs` runs it.

The graphs name their weights and hold none, so they change with the code and not with training.
"""

from pathlib import Path

import onnx
import torch
from torch import Tensor

from nextpaper_model.dtc.inputs import CHARACTERS
from nextpaper_model.dtc.lexicon import DIMENSIONS
from nextpaper_model.dtc.network import UNITS
from nextpaper_model.dtc.on_onnx import GRAPHS
from nextpaper_model.dtc.on_torch import Service

# For each step, its inputs' types and shapes. A size with a name may vary.
_INPUTS: dict[str, dict[str, tuple[torch.dtype, list[str | int]]]] = {
    "embed": {
        "characters": (torch.int32, ["words", CHARACTERS]),
        "vectors": (torch.float32, ["words", DIMENSIONS]),
    },
    "score": {
        "embedded": (torch.float32, ["texts", "words", UNITS]),
        "vectors": (torch.float32, ["texts", "words", DIMENSIONS]),
        "rarities": (torch.float32, ["texts", "words"]),
        "lengths": (torch.int64, ["texts"]),
        "titles": (torch.int64, ["texts"]),
        "candidates": (torch.int64, ["pairs"]),
        "saved": (torch.int64, ["pairs"]),
        "cosines": (torch.float32, ["pairs"]),
    },
}


def trace(step: str, file: Path) -> None:
    network, inputs = Service().eval(), _INPUTS[step]
    network.forward = getattr(network, step)
    torch.onnx.export(
        network,
        tuple(_example(*form) for form in inputs.values()),
        file,
        input_names=list(inputs),
        dynamic_axes={
            name: {axis: size for axis, size in enumerate(shape) if isinstance(size, str)}
            for name, (_, shape) in inputs.items()
        },
        export_params=False,
        do_constant_folding=False,
        opset_version=17,
        dynamo=False,
    )
    model = onnx.load(file)
    model.graph.initializer.extend(map(_left_out, model.graph.input[len(inputs) :]))
    del model.graph.input[len(inputs) :]
    file.write_bytes(model.SerializeToString())


def _left_out(weight: onnx.ValueInfoProto) -> onnx.TensorProto:
    """Unlike an input, a constant that is filled in on loading can be folded."""
    return onnx.TensorProto(
        name=weight.name,
        data_type=onnx.TensorProto.FLOAT,
        dims=[size.dim_value for size in weight.type.tensor_type.shape.dim],
        data_location=onnx.TensorProto.EXTERNAL,
        external_data=[onnx.StringStringEntryProto(key="location", value="weights")],
    )


def _example(dtype: torch.dtype, shape: list[str | int]) -> Tensor:
    return torch.ones([3 if isinstance(size, str) else size for size in shape], dtype=dtype)


if __name__ == "__main__":
    for step in _INPUTS:
        trace(step, GRAPHS / f"{step}.onnx")
