"""DTC's two steps in service, on a CPU: the graphs that `tracing` made, with any weights."""

from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from nextpaper_model.dtc.weights import Parameters
from nextpaper_model.onnx_sessions import open_session

GRAPHS = Path(__file__).parent / "graphs"
_WORD_LAYERS = ("character_embedding.", "highway.")


class OnnxRunner:
    def __init__(self, parameters: Parameters) -> None:
        of_words = {name: p for name, p in parameters.items() if name.startswith(_WORD_LAYERS)}
        others = {name: p for name, p in parameters.items() if name not in of_words}
        self._embed = open_session((GRAPHS / "embed.onnx").read_bytes(), of_words)
        self._score = open_session((GRAPHS / "score.onnx").read_bytes(), others)

    def embed(self, *inputs: NDArray[Any]) -> NDArray[Any]:
        return _run(self._embed, inputs)[0]

    def score(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        return _run(self._score, inputs)


def _run(session: Any, inputs: tuple[NDArray[Any], ...]) -> list[NDArray[Any]]:
    names = (given.name for given in session.get_inputs())
    return list(session.run(None, dict(zip(names, inputs, strict=True))))
