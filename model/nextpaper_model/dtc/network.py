"""The seven layers of DTC, under the talk's names.

Shapes: B texts or pairs, T words of the candidate, J words of the saved paper.
Padding never reaches a real word's state, so a score does not depend on its batch.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from nextpaper_model.dtc.lexicon import DIMENSIONS
from nextpaper_model.dtc.reading import MAX_WORDS
from nextpaper_model.dtc.weights import Parameters

FILTERS = 100
UNITS = 32
MASKED = -1e4  # nothing, after a softmax
ALIGNMENTS = 3 * 2 * 2  # three powers, for each paper, over all its words and over its title
# The LSTMs learn what gets cited in the fields they are trained on. In service they are damped,
# the more so the fewer words they read, so that this does little harm in other fields.
TRUST = 0.6


class Encoded(NamedTuple):
    """Papers as the attention flow layer meets them. Padding is zero in all but `states`."""

    states: Tensor  # [B, T, UNITS]
    vectors: Tensor  # [B, T, DIMENSIONS]
    marks: Tensor  # [B, T, 3]: present, in the title, rarity
    shares: Tensor  # [B, T, 2]: each word's part in the whole text, and in the title
    lengths: Tensor  # [B]

    def take(self, rows: Tensor) -> "Encoded":
        lengths = self.lengths[rows]
        width = int(lengths.max())
        states, vectors, marks, shares = (
            part[:, :width].index_select(0, rows) for part in self[:4]
        )
        return Encoded(states, vectors, marks, shares, lengths)


class CharacterEmbedding(nn.Module):
    """Layer 1: a convolution over a word's characters, max-pooled."""

    def __init__(self) -> None:
        super().__init__()
        self.characters = nn.Embedding(256, 16, padding_idx=0)
        self.convolution = nn.Conv1d(16, FILTERS, kernel_size=5)

    def forward(self, characters: Tensor) -> Tensor:  # [..., CHARACTERS] -> [..., FILTERS]
        x = self.characters(characters.flatten(0, -2)).transpose(1, 2)
        return torch.relu(self.convolution(x).amax(2)).reshape(*characters.shape[:-1], FILTERS)


class WordEmbedding(nn.Module):
    """Layer 2: the word's fixed vector, concatenated with its characters'."""

    def forward(self, vectors: Tensor, spelled: Tensor) -> Tensor:  # [..., DIMENSIONS + FILTERS]
        return torch.cat([vectors * DIMENSIONS**0.5, spelled], -1)


class Highway(nn.Module):
    """Layer 3: t * relu(W x + b) + (1 - t) * x, then narrowed for the LSTM."""

    def __init__(self, size: int = DIMENSIONS + FILTERS) -> None:
        super().__init__()
        self.gate = nn.Linear(size, size)
        self.transform = nn.Linear(size, size)
        self.narrow = nn.Linear(size, UNITS)

    def forward(self, x: Tensor) -> Tensor:  # [..., size] -> [..., UNITS]
        t = torch.sigmoid(self.gate(x))
        narrowed: Tensor = self.narrow(t * torch.relu(self.transform(x)) + (1 - t) * x)
        return narrowed


class ContextualEmbedding(nn.Module):
    """Layer 4: a BiLSTM over each paper by itself."""

    def __init__(self) -> None:
        super().__init__()
        # Two LSTMs on padded rows run several times faster than one on a packed sequence.
        self.forwards = nn.LSTM(UNITS, UNITS // 2, batch_first=True)
        self.backwards = nn.LSTM(UNITS, UNITS // 2, batch_first=True)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:  # [B, T, UNITS] -> [B, T, UNITS]
        count, width, _ = x.shape
        places = torch.arange(count * width, device=x.device).view(count, width)
        mirror = (places[:, :1] + (lengths[:, None] - 1 - places[0]) % width).flatten()

        def reverse(y: Tensor) -> Tensor:
            return y.flatten(0, 1).index_select(0, mirror).view(count, width, -1)

        return torch.cat([self.forwards(x)[0], reverse(self.backwards(reverse(x))[0])], -1)


class AttentionFlow(nn.Module):
    """Layer 5: attention in both directions (Seo et al.), starting from the raw word cosines."""

    def __init__(self) -> None:
        super().__init__()
        self.w = nn.Parameter(torch.zeros(3, UNITS))
        self.sharpness = nn.Parameter(torch.tensor(8.0))

    def forward(self, candidate: Encoded, saved: Encoded) -> tuple[Tensor, Tensor, Tensor]:
        h, u = candidate.states, saved.states  # [B, T, UNITS], [B, J, UNITS]
        cosines = candidate.vectors @ saved.vectors.transpose(1, 2)  # [B, T, J]
        best, best_of_saved = cosines.amax(2).relu(), cosines.amax(1).relu()  # [B, T], [B, J]

        # S[i,j] = w . [h_i; u_j; h_i * u_j] + sharpness * cosine[i,j]
        # The h_i term is the same along a row, so only the row maxima need it.
        padding = (1 - saved.marks[:, None, :, 0]) * MASKED
        s = torch.baddbmm(padding, h * self.w[2] + self.w[1], u.transpose(1, 2))
        s = s + self.sharpness * cosines  # [B, T, J]
        maxima = s.amax(2) + _dot(h, self.w[0]) + (1 - candidate.marks[..., 0]) * MASKED  # [B, T]
        u_tilde = s.softmax(2) @ u  # [B, T, UNITS]
        h_tilde = maxima.softmax(1)[:, None] @ h  # [B, 1, UNITS]
        flow = torch.cat(
            [h, u_tilde, h * u_tilde, h * h_tilde, best[..., None], candidate.marks], 2
        )

        alignments = [
            (_powers(found) @ side.shares).flatten(1)
            for side, found in ((candidate, best), (saved, best_of_saved))
        ]
        return flow, torch.cat(alignments, 1), best  # [B, T, 4 UNITS + 4], [B, ALIGNMENTS], [B, T]


class Modeling(nn.Module):
    """Layer 6: a second LSTM over the attention flow; its final state sums up the pair."""

    def __init__(self) -> None:
        super().__init__()
        self.narrow = nn.Linear(4 * UNITS + 4, UNITS)
        self.lstm = nn.LSTM(UNITS, UNITS // 2, batch_first=True)

    def forward(self, flow: Tensor, lengths: Tensor) -> Tensor:  # -> [B, UNITS]
        states: Tensor = self.lstm(self.narrow(flow).relu_())[0]  # [B, T, UNITS / 2]
        present = torch.arange(states.shape[1], device=flow.device) < lengths[:, None]
        mean = ((present / lengths[:, None])[:, None] @ states)[:, 0]
        return torch.cat([states[torch.arange(states.shape[0]), lengths - 1], mean], 1)


class Dense(nn.Module):
    """Layer 7: the logit of the score. It starts as a plain sum of cosine and alignment."""

    def __init__(self) -> None:
        super().__init__()
        self.direct = nn.Linear(ALIGNMENTS + 4, 1)
        self.hidden = nn.Linear(ALIGNMENTS + 4 + UNITS, UNITS)
        self.output = nn.Linear(UNITS, 1, bias=False)
        with torch.no_grad():
            self.direct.weight.copy_(torch.tensor([0.07] * ALIGNMENTS + [1.0, 0.4, 0, 0]))
            self.direct.bias.fill_(-6)
            self.output.weight.zero_()

    def forward(self, state: Tensor, alignments: Tensor, cosine: Tensor, lengths: Tensor) -> Tensor:
        """`cosine` is that of the sentence vectors, or NaN; `lengths` [B, 2] counts words."""
        sentence = torch.stack([cosine.nan_to_num(), cosine.isnan().float()], 1)
        # Scaled to vary by about 1, so that one learning rate suits all.
        evidence = torch.cat([10 * alignments, 10 * sentence, lengths.float().log() - 3], 1)
        if not self.training:
            state = state * TRUST * (lengths[:, :1] / MAX_WORDS).sqrt()
        hidden = self.hidden(torch.cat([evidence / 3, state], 1)).relu()
        logits: Tensor = self.direct(evidence) + self.output(hidden)
        return logits[:, 0]  # [B]


class DTC(nn.Module):
    """The layers in three stages, by what they depend on: a word, a paper, a pair."""

    def __init__(self) -> None:
        super().__init__()
        self.character_embedding = CharacterEmbedding()
        self.word_embedding = WordEmbedding()
        self.highway = Highway()
        self.contextual_embedding = ContextualEmbedding()
        self.attention_flow = AttentionFlow()
        self.modeling = Modeling()
        self.dense = Dense()
        self.importance = nn.Parameter(torch.zeros(UNITS))

    @classmethod
    def trained(cls, parameters: Parameters, device: torch.device) -> Self:
        network = cls()
        network.load_state_dict({name: torch.tensor(part) for name, part in parameters.items()})
        return network.to(device).eval()

    def arrays(self) -> Parameters:
        return {name: part.cpu().numpy() for name, part in self.state_dict().items()}

    def tensors(self, arrays: Iterable[NDArray[Any]]) -> list[Tensor]:
        """The arrays, on this network's device."""
        return [torch.from_numpy(array).to(self.importance.device) for array in arrays]

    def embed(self, characters: Tensor, vectors: Tensor) -> Tensor:  # -> [..., UNITS]
        spelled = self.character_embedding(characters)
        embedded: Tensor = self.highway(self.word_embedding(vectors, spelled))
        return embedded

    def encode(
        self, embedded: Tensor, vectors: Tensor, rarities: Tensor, lengths: Tensor, titles: Tensor
    ) -> Encoded:
        """`lengths` and `titles` count the words of each text and of its title."""
        states = self.contextual_embedding(embedded, lengths)
        places = torch.arange(embedded.shape[1], device=embedded.device)
        present, in_title = places < lengths[:, None], places < titles[:, None]
        # A word counts by its IDF, three times in a title, and by what training makes of it.
        weights = rarities * 2 * torch.sigmoid(_dot(states, self.importance))
        shares = torch.stack([weights * (1 + 2 * in_title), weights * in_title], 2)
        marks = torch.stack([present, in_title, rarities], 2)
        return Encoded(states, vectors, marks, functional.normalize(shares, 1, 1, 1e-4), lengths)

    def compare(self, candidate: Encoded, saved: Encoded, cosine: Tensor) -> tuple[Tensor, Tensor]:
        """The logits [B], and each candidate word's best cosine in the saved paper [B, T]."""
        flow, alignments, best = self.attention_flow(candidate, saved)
        state = self.modeling(flow, candidate.lengths)
        lengths = torch.stack([candidate.lengths, saved.lengths], 1)
        return self.dense(state, alignments, cosine, lengths), best


def _powers(cosines: Tensor) -> Tensor:  # [B, T] -> [B, 3, T]
    """The first counts loose kin, the second close kin, and the eighth the word itself."""
    squares = cosines.square()
    return torch.stack([cosines, squares, squares.square().square()], 1)


def _dot(rows: Tensor, vector: Tensor) -> Tensor:
    """`rows @ vector`, at which ONNX Runtime is ten times slower."""
    return (rows @ vector[:, None]).squeeze(2)
