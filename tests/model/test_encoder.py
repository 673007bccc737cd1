import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from tokenizers import Tokenizer

from nextpaper.errors import FailedPrecondition
from nextpaper.inference.embedder import encoder_folder, load_encoder
from nextpaper.papers import text_of
from nextpaper_model.arrays import unit
from nextpaper_model.bundle import Bundle
from nextpaper_model.encoder import Encoder, bert
from nextpaper_model.encoder.bert import Bert
from nextpaper_model.encoder.on_torch import TorchRunner
from tests.calls import PAPERS

TEXTS = [text_of(paper) for paper in list(PAPERS.values())[::20]]


@pytest.fixture(scope="module")
def folder():
    return encoder_folder(Bundle().encoder)


def plain_vectors(folder):
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    plain = TorchRunner(Bert.load(folder), torch.device("cpu"))
    return unit(plain([tokenizer.encode(text).ids for text in TEXTS]))


def test_the_fast_runner_agrees_with_plain_pytorch(folder):
    assert (Encoder(folder).encode(TEXTS) * plain_vectors(folder)).sum(1).min() > 0.98


def test_a_vector_does_not_depend_on_its_batch(folder):
    encoder = Encoder(folder)

    together = encoder.encode([*TEXTS, "", "word " * 100_000])

    assert np.allclose(together[3], encoder.encode(TEXTS[3:4])[0], atol=1e-3)
    assert np.allclose(np.linalg.norm(together, axis=1), 1)
    assert encoder.encode([]).shape == (0, encoder.dimensions)


def test_onnx_runtime_sets_up_no_telemetry(folder, tmp_path):
    script = (
        "import pathlib, sys, nextpaper_model.encoder as e; e.Encoder(pathlib.Path(sys.argv[1]))"
    )
    environment = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}

    subprocess.run([sys.executable, "-c", script, folder], env=environment, check=True)

    assert not list(tmp_path.rglob("*onnxruntime*"))


def tiny_mpnet(folder, tokenizer, pooling="mean_tokens", kind="mpnet", width=768):
    """One layer of random weights, with an outlier among the feed-forward units."""
    rng = np.random.default_rng(0)
    shapes = {f"attention.attn.{part}": (width, width) for part in "qkvo"}
    shapes |= {"intermediate.dense": (2 * width, width), "output.dense": (width, 2 * width)}
    weights = {
        "embeddings.word_embeddings.weight": rng.normal(size=(30_522, 1)) * rng.normal(size=width),
        "embeddings.position_embeddings.weight": rng.normal(size=(200, width)),
        "encoder.relative_attention_bias.weight": 3 * rng.normal(size=(32, 4)),
    }
    layer = "encoder.layer.0"
    for name, shape in shapes.items():
        weights[f"{layer}.{name}.weight"] = rng.normal(size=shape) / shape[1] ** 0.5
        weights[f"{layer}.{name}.bias"] = np.zeros(shape[0])
    weights[f"{layer}.intermediate.dense.bias"][0] = 3000
    weights[f"{layer}.output.dense.weight"][:, 0] = 0
    for name in "embeddings", f"{layer}.attention", f"{layer}.output":
        weights[f"{name}.LayerNorm.weight"] = np.ones(width)
        weights[f"{name}.LayerNorm.bias"] = np.zeros(width)
    save_file({k: v.astype(np.float16) for k, v in weights.items()}, folder / "model.safetensors")
    config = {"model_type": kind, "hidden_size": width, "pad_token_id": 1, "layer_norm_eps": 1e-5}
    config |= {"num_hidden_layers": 1, "num_attention_heads": 4}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps({f"pooling_mode_{pooling}": True}))
    shutil.copy(tokenizer, folder)
    return folder


@pytest.mark.parametrize("pooling", ["mean_tokens", "cls_token"])
def test_a_wide_mpnet_with_outliers_agrees_with_plain_pytorch(folder, tmp_path, pooling):
    mpnet = tiny_mpnet(tmp_path, folder / "tokenizer.json", pooling)

    assert (Encoder(mpnet).encode(TEXTS) * plain_vectors(mpnet)).sum(1).min() > 0.95


def test_mpnets_bias_goes_by_direction_and_distance():
    bias = bert._by_distance(np.arange(32, dtype=np.float32)[:, None])[0, 0]

    distances = [0, 1, 7, 8, 11, 12, 16, 63, 64, 90, 91, 191]
    assert bias[distances, 0].tolist() == [0, 1, 7, 8, 8, 9, 10, 13, 14, 14, 15, 15]
    assert (bias[0, 1:] == bias[1:, 0] + 16).all()


@pytest.mark.parametrize(
    ("form", "cause"), [({"kind": "t5"}, "not t5"), ({"pooling": "max_tokens"}, "max_tokens")]
)
def test_an_encoder_of_another_kind_is_refused(folder, tmp_path, form, cause):
    with pytest.raises(FailedPrecondition, match=cause):
        load_encoder(str(tiny_mpnet(tmp_path, folder / "tokenizer.json", width=8, **form)))
