"""Fitting DTC to a corpus: seeded, resumable, and stopped by its loss on unseen papers."""

import copy
import hashlib
import io
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor

from nextpaper_model.dtc import examples
from nextpaper_model.dtc.examples import HELD_OUT, VALIDATION, Indices, TrainingSet
from nextpaper_model.dtc.lexicon import Embed, build_lexicon
from nextpaper_model.dtc.network import DTC
from nextpaper_model.dtc.objective import Objective
from nextpaper_model.dtc.reading import Text
from nextpaper_model.dtc.weights import replace_file, save_weights
from nextpaper_model.hardware import best_device

__all__ = ["Progress", "TrainingConfig", "TrainingSet", "train"]

LINKS_A_STEP = 32
VALIDATION_LINKS = 1024
LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.05


@dataclass(frozen=True)
class TrainingConfig:
    seed: int = 0
    steps: int = 5000
    minutes: float | None = None  # stop sooner than `steps`, after training for this long
    tokenizer: Path | None = None  # the encoder's tokenizer.json, whose pieces join the word table
    word_vectors: Path | None = None  # GloVe's text format, in place of the encoder's vectors
    check_every: int = 250  # steps between validations, and so between checkpoints
    patience: int = 6  # validations without a new best before stopping


@dataclass(frozen=True)
class Progress:
    step: int
    steps: int
    validation_loss: float  # the best so far


@dataclass
class _Run:
    job: str  # a checkpoint of other data or settings is not resumed
    step: int = 0
    seconds: float = 0
    best_step: int = 0
    best_loss: float = math.inf
    best: dict[str, Tensor] = field(default_factory=dict)

    def share_done(self, config: TrainingConfig) -> float:
        if self.step - self.best_step >= config.patience * config.check_every:
            return 1
        return max(self.step / config.steps, self.seconds / 60 / (config.minutes or math.inf))


def train(
    data: TrainingSet,
    embed: Embed,
    config: TrainingConfig,
    out: Path,
    on_progress: Callable[[Progress], None] = lambda _: None,
) -> Progress:
    """Write the weights that did best on unseen papers to `out`. Held-out papers play no part.

    Raises ValueError when there is too little to learn from.
    """
    data = examples.restrict(data, examples.lots(data.texts) >= HELD_OUT)
    linked, vectors = examples.embedded(data)
    unseen = examples.lots(linked.texts) < HELD_OUT + VALIDATION
    rng = np.random.default_rng(config.seed)
    links = rng.permutation(examples.links(linked, vectors, rng))
    is_check = unseen[links].any(1)
    lessons, checks = links[~is_check], links[is_check][:VALIDATION_LINKS]
    if not len(lessons) or not len(checks):
        raise ValueError("there are too few papers to train on; about 200 is the least")

    pieces = Tokenizer.from_file(str(config.tokenizer)).get_vocab() if config.tokenizer else ()
    lexicon = build_lexicon(data.texts, pieces, embed, config.word_vectors)
    with torch.random.fork_rng():
        torch.manual_seed(config.seed)
        network = DTC().to(best_device())
    objective = Objective(network, lexicon, linked.texts, _without_abstracts(linked.texts, embed))
    optimizer = torch.optim.AdamW(_parameter_groups(network))

    def validate() -> None:
        rng, everything = np.random.default_rng(config.seed), np.arange(len(vectors))
        parts = np.array_split(checks, math.ceil(len(checks) / LINKS_A_STEP))
        drawn = (examples.draw(part, vectors, everything, rng) for part in parts)
        with torch.no_grad():
            mean = fmean(objective.loss(part, rng, disguised=False).item() for part in drawn)
        if mean < run.best_loss:
            run.best_step, run.best_loss = run.step, mean
            run.best = copy.deepcopy(network.state_dict())
        _save_checkpoint(checkpoint, run, network, optimizer)

    out.parent.mkdir(parents=True, exist_ok=True)
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    run = _resume(checkpoint, _job_name(config, links, lexicon.listed), network, optimizer)
    if not run.best:
        validate()
    seen = np.flatnonzero(~unseen)
    while (done := run.share_done(config)) < 1:
        started = time.monotonic()
        # Each step has its own stream, so a resumed run repeats an unbroken one.
        rng = np.random.default_rng([config.seed, run.step])
        for group in optimizer.param_groups:
            group["lr"] = group["peak"] * (1 - done)
        drawn = examples.draw(rng.choice(lessons, LINKS_A_STEP), vectors, seen, rng)
        optimizer.zero_grad()
        torch.autograd.backward(objective.loss(drawn, rng, disguised=True))
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        run.step += 1
        run.seconds += time.monotonic() - started
        if run.step % config.check_every == 0 or run.share_done(config) >= 1:
            validate()
        on_progress(Progress(run.step, config.steps, run.best_loss))

    network.load_state_dict(run.best)
    save_weights(out, network.arrays(), lexicon)
    checkpoint.unlink()
    return Progress(run.step, config.steps, run.best_loss)


def _without_abstracts(texts: Sequence[Text], embed: Embed) -> list[Text]:
    vectors = embed([text.title for text in texts])
    return [Text(text.title, "", vector) for text, vector in zip(texts, vectors, strict=True)]


def _parameter_groups(network: DTC) -> list[dict[str, Any]]:
    """The wide word layers could memorise papers, so they learn slowly and decay."""
    wide = [*network.character_embedding.parameters(), *network.highway.parameters()]
    rest = [part for part in network.parameters() if all(part is not other for other in wide)]
    return [
        {"params": wide, "peak": LEARNING_RATE / 3, "weight_decay": WEIGHT_DECAY},
        {"params": rest, "peak": LEARNING_RATE, "weight_decay": 0},
    ]


def _job_name(config: TrainingConfig, links: Indices, listed: Sequence[str]) -> str:
    settings = replace(config, minutes=None, steps=0)  # a run may be resumed with another length
    return hashlib.sha256(f"{settings} {listed}".encode() + links.tobytes()).hexdigest()


def _save_checkpoint(path: Path, run: _Run, network: DTC, optimizer: torch.optim.Optimizer) -> None:
    content = io.BytesIO()
    torch.save([asdict(run), network.state_dict(), optimizer.state_dict()], content)
    replace_file(path, content.getvalue())


def _resume(path: Path, job: str, network: DTC, optimizer: torch.optim.Optimizer) -> _Run:
    if path.exists():
        run, weights, moments = torch.load(path, "cpu", weights_only=True)
        if run["job"] == job:
            network.load_state_dict(weights)
            optimizer.load_state_dict(moments)
            return _Run(**run)
    return _Run(job)
