"""DTC's two steps in service, in PyTorch: for GPUs, and the source of the CPU's graphs."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from nextpaper_model.dtc.network import DTC, Encoded


class Service(DTC):
    def score(
        self,
        embedded: Tensor,  # [texts, words, UNITS]
        vectors: Tensor,  # [texts, words, DIMENSIONS]
        rarities: Tensor,  # [texts, words]
        lengths: Tensor,  # [texts]
        titles: Tensor,  # [texts]
        candidates: Tensor,  # [pairs]: places among the texts
        saved: Tensor,  # [pairs]
        cosines: Tensor,  # [pairs]
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Each pair's logit; and for each word of its candidate, the best cosine and the share."""
        texts = self.encode(embedded, vectors, rarities, lengths, titles)
        # Not `take`, since tracing would fix the width that it trims to.
        left, right = (
            Encoded(*(part.index_select(0, places) for part in texts))
            for places in (candidates, saved)
        )
        return *self.compare(left, right, cosines), left.shares[..., 0]


class TorchRunner:
    def __init__(self, network: Service) -> None:
        self._network = network

    @torch.inference_mode()
    def embed(self, *inputs: NDArray[Any]) -> NDArray[Any]:
        return self._network.embed(*self._network.tensors(inputs)).cpu().numpy()

    @torch.inference_mode()
    def score(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        return [part.cpu().numpy() for part in self._network.score(*self._network.tensors(inputs))]
