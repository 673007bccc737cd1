"""Ingest against the encoder's usual library, and the encoder against the processor's limits."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from tokenizers import Tokenizer

from loadtest.speed.clock import Times, report, timed, timed_command
from loadtest.speed.sites import write_sample
from nextpaper.inference.embedder import encoder_folder
from nextpaper_model.bundle import Bundle
from nextpaper_model.encoder import Encoder
from nextpaper_model.encoder.bert import MAX_TOKENS, Bert

_PAPERS = 3000
_SAMPLE = 500


def time_ingest(sources: Sequence[Path]) -> None:
    from sentence_transformers import SentenceTransformer

    with TemporaryDirectory() as scratch:
        file = write_sample(sources, _PAPERS, Path(scratch) / "papers.jsonl")
        ours = timed_command("ingest", file, "--data", scratch).median / _PAPERS
        records = map(json.loads, file.read_text().splitlines()[:: _PAPERS // _SAMPLE])
    texts = [f"{record['title']}. {record['abstract']}" for record in records]
    name, _, revision = Bundle().encoder.partition("@")
    model = SentenceTransformer(name, revision=revision)
    model.encode(texts[:32])
    theirs = timed(partial(model.encode, texts), 1).median / len(texts)
    report("nextpaper ingest, a paper", Times([ours]), {"sentence-transformers": Times([theirs])})
    _report_encoder(texts)


def report_ceilings(size: int = 2048) -> None:
    plain, half = np.ones((size, size), np.float32), torch.ones(size, size, dtype=torch.bfloat16)
    small = half.to(torch.int8)
    for name, multiply in {
        "fp32 in NumPy": lambda: plain @ plain,
        "fp32 in PyTorch": lambda: torch.from_numpy(plain) @ torch.from_numpy(plain),
        "bf16": lambda: half @ half,
        "int8": lambda: torch._int_mm(small, small),
    }.items():
        print(f"ceiling, {name}: {2 * size**3 / min(timed(multiply, 8).seconds) / 1e9:.0f} GOP/s")


def _report_encoder(texts: list[str]) -> None:
    folder = encoder_folder(Bundle().encoder)
    bert, encoder = Bert.load(folder), Encoder(folder)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    tokens = np.array([len(encoding) for encoding in tokenizer.encode_batch(texts)])
    weights = sum(w.size for name, w in bert.weights.items() if "layer" in name and w.ndim == 2)
    operations = 2 * (weights * tokens + 2 * bert.layers * bert.dimensions * tokens**2).sum()
    seconds = timed(partial(encoder.encode, texts), 1).median
    print(
        f"the encoder alone: {len(texts) / seconds:.0f}/s, {operations / seconds / 1e9:.0f} GOP/s"
    )
