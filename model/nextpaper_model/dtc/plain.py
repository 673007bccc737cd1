"""DTC with nothing shared between pairs: what the scorer is checked and timed against."""

from collections.abc import Sequence

import torch

from nextpaper_model.dtc.inputs import Numbering, batch, describe
from nextpaper_model.dtc.lexicon import Lexicon
from nextpaper_model.dtc.network import DTC, Encoded
from nextpaper_model.dtc.reading import Text, cosine, read


@torch.inference_mode()
def plain_scores(network: DTC, lexicon: Lexicon, pairs: Sequence[tuple[Text, Text]]) -> list[float]:
    """One fp32 batch, in which every word of both papers of every pair meets all seven layers."""
    device = network.importance.device

    def encode(texts: Sequence[Text]) -> Encoded:
        numbering = Numbering()
        rows, *counts = network.tensors(batch(list(map(read, texts)), numbering.__getitem__))
        words = network.tensors(describe(numbering.words, lexicon))
        characters, vectors, rarities = (part[rows] for part in words)
        return network.encode(network.embed(characters, vectors), vectors, rarities, *counts)

    candidates, saved = zip(*pairs, strict=True)
    cosines = torch.tensor([cosine(*pair) for pair in pairs], device=device)
    return network.compare(encode(candidates), encode(saved), cosines)[0].sigmoid().tolist()
