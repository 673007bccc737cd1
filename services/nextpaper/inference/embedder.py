"""The embedder service."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from nextpaper.errors import FailedPrecondition
from nextpaper.v1.inference_pb2 import EmbedRequest, EmbedResponse

if TYPE_CHECKING:
    from nextpaper_model.encoder import Encoder

# Between slices of a bulk request, a search's one text gets its turn.
_SLICE = 32


class EmbedderService:
    """Loads the encoder on first use, since most commands never embed."""

    def __init__(self, encoder: str) -> None:
        self._name = encoder
        self._thread = ThreadPoolExecutor(1)

    async def embed(self, request: EmbedRequest) -> EmbedResponse:
        response = EmbedResponse(encoder=self._name)
        for start in range(0, len(request.texts), _SLICE):
            work = self._thread.submit(self._vectors, request.texts[start : start + _SLICE])
            response.vectors.extend(await asyncio.wrap_future(work))
        return response

    def _vectors(self, texts: list[str]) -> list[bytes]:
        return [vector.tobytes() for vector in self._encoder.encode(texts).astype("<f2")]

    @cached_property
    def _encoder(self) -> "Encoder":
        return load_encoder(self._name)


def load_encoder(name: str) -> "Encoder":
    from nextpaper_model.encoder import Encoder

    try:
        return Encoder(encoder_folder(name))
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise FailedPrecondition(f"cannot load the encoder {name}: {cause}") from error


def encoder_folder(name: str) -> Path:
    """`name` is a folder, or REPOSITORY[@REVISION] on Hugging Face, which is downloaded once."""
    # Or huggingface_hub goes to the network even when it has every file.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    from nextpaper_model.encoder.bert import FILES

    if Path(name).is_dir():
        return Path(name)
    repository, _, revision = name.partition("@")
    paths = [hf_hub_download(repository, file, revision=revision or None) for file in FILES]
    return Path(paths[0]).parent
