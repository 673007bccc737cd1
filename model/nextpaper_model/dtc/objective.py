"""The training loss: telling a linked paper from drawn ones, by noise-contrastive estimation.

Hard negatives enter with their sampling odds, so they sharpen the top of the scale without
bending it: a score stays the chance that a pair is linked rather than picked at random.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nextpaper_model.dtc.examples import NEGATIVES, Examples
from nextpaper_model.dtc.inputs import Numbering, batch, describe
from nextpaper_model.dtc.lexicon import Lexicon
from nextpaper_model.dtc.network import DTC, UNITS, Encoded
from nextpaper_model.dtc.reading import Text, cosine, read

# How often a step hides the abstracts of (the saved papers, the candidates).
HIDDEN_ABSTRACTS = {
    (False, False): 0.55,
    (True, True): 0.3,
    (True, False): 0.05,
    (False, True): 0.1,
}
HIDDEN_VECTORS = 0.1
MAX_WORD_DROPOUT = 0.5
FOREIGN_STEPS = 0.25


@dataclass(frozen=True)
class Objective:
    network: DTC
    lexicon: Lexicon
    texts: Sequence[Text]
    titles: Sequence[Text]  # the same papers, as they would be without abstracts

    def loss(self, examples: Examples, rng: np.random.Generator, disguised: bool) -> Tensor:
        device = self.network.importance.device
        hidden = rng.choice(list(HIDDEN_ABSTRACTS), p=list(HIDDEN_ABSTRACTS.values()))
        saved = [(self.titles if hidden[0] else self.texts)[i] for i in examples.saved.tolist()]
        candidates = [
            (self.titles if hidden[1] else self.texts)[i]
            for i in examples.candidates.ravel().tolist()
        ]
        owners = np.arange(len(saved)).repeat(1 + NEGATIVES)
        cosines = np.array([cosine(a, saved[b]) for a, b in zip(candidates, owners, strict=True)])
        cosines[(rng.random(len(saved)) < HIDDEN_VECTORS)[owners]] = np.nan

        encoded = self._encode([*saved, *candidates], rng, disguised)
        logits, _ = self.network.compare(
            encoded.take(torch.arange(len(candidates), device=device) + len(saved)),
            encoded.take(torch.from_numpy(owners).to(device)),
            torch.tensor(cosines, dtype=torch.float32, device=device),
        )
        noise = torch.from_numpy(examples.log_noise).to(device) + math.log(NEGATIVES)
        odds = logits.view_as(noise) - noise
        return (functional.softplus(-odds[:, 0]) + functional.softplus(odds[:, 1:]).sum(1)).mean()

    def _encode(self, texts: Sequence[Text], rng: np.random.Generator, disguised: bool) -> Encoded:
        numbering, tensors = Numbering(), self.network.tensors
        rows, lengths, titles = tensors(batch(list(map(read, texts)), numbering.__getitem__))
        characters, vectors, rarities = tensors(describe(numbering.words, self.lexicon))
        if disguised:
            embedded = self._embed_disguised(numbering.words, rng)
        else:
            embedded = self.network.embed(characters, vectors)
        return self.network.encode(
            functional.embedding(rows, embedded),
            functional.embedding(rows, vectors),
            rarities[rows],
            lengths,
            titles,
        )

    def _embed_disguised(self, words: Sequence[str], rng: np.random.Generator) -> Tensor:
        """Drop some words, and on some steps swap most for strange ones, as in another field.

        Only the LSTMs are misled. The words still align, so the network learns to lean on that.
        """
        device, listed = self.network.importance.device, self.lexicon.listed
        kept = np.flatnonzero(rng.random(len(words)) >= rng.uniform(0, MAX_WORD_DROPOUT))
        strange = rng.uniform(0.4, 1) if rng.random() < FOREIGN_STEPS else 0
        shown = [words[i] for i in kept.tolist()]
        for place in np.flatnonzero(rng.random(len(shown)) < strange).tolist():
            shown[place] = listed[int(rng.integers(len(listed)))]
        embedded = torch.zeros(len(words), UNITS, device=device)
        characters, vectors, _ = self.network.tensors(describe(shown, self.lexicon))
        embedded[kept] = self.network.embed(characters, vectors)
        return embedded
