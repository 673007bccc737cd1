from dataclasses import replace

import numpy as np
import pytest

from nextpaper_model.dtc import examples
from nextpaper_model.dtc.experiment import run_experiment
from nextpaper_model.dtc.scorer import Scorer, Text
from nextpaper_model.dtc.training import TrainingConfig, TrainingSet, train

SHORT = TrainingConfig(steps=6, check_every=2)


@pytest.fixture(scope="module")
def weights(corpus, embed, tmp_path_factory):
    out = tmp_path_factory.mktemp("short") / "dtc.safetensors"
    train(corpus, embed, SHORT, out)
    return out.read_bytes()


def interrupt_at(step):
    def on_progress(progress):
        if progress.step == step:
            raise KeyboardInterrupt

    return on_progress


def test_training_learns_what_gets_cited(corpus, embed, tmp_path, monkeypatch):
    monkeypatch.setattr(examples, "ENOUGH_LINKS", 0)
    monkeypatch.setattr("nextpaper_model.dtc.network.TRUST", 2.5)  # undamped, for these short texts
    monkeypatch.setattr("nextpaper_model.dtc.scorer.has_gpu", lambda: True)  # graphs fix the trust
    train(corpus, embed, TrainingConfig(steps=80, check_every=40), tmp_path / "dtc")
    outcomes = run_experiment(corpus, Scorer(tmp_path / "dtc"))
    assert outcomes["DTC"].auc("hard") > outcomes["Sentence cosine"].auc("hard") + 0.15


def test_a_resumed_run_gives_the_same_weights(corpus, embed, weights, tmp_path):
    out, steps = tmp_path / "dtc", []
    with pytest.raises(KeyboardInterrupt):
        train(corpus, embed, SHORT, out, interrupt_at(5))
    assert not out.exists()
    train(corpus, embed, SHORT, out, lambda progress: steps.append(progress.step))
    assert steps == [5, 6]
    assert out.read_bytes() == weights
    assert list(tmp_path.iterdir()) == [out]


def test_a_checkpoint_of_another_seed_is_not_resumed(corpus, embed, weights, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(corpus, embed, replace(SHORT, seed=1), tmp_path / "dtc", interrupt_at(5))
    train(corpus, embed, SHORT, tmp_path / "dtc")
    assert (tmp_path / "dtc").read_bytes() == weights


def test_held_out_papers_leave_no_trace(corpus, embed, weights, tmp_path):
    held_out = examples.lots(corpus.texts) < examples.HELD_OUT
    assert 0.2 < held_out.mean() < 0.4
    texts = [
        Text(text.title.upper(), "rewritten", -text.vector) if held else text
        for text, held in zip(corpus.texts, held_out, strict=True)
    ]
    citations = [link for link in corpus.citations if not held_out[list(link)].any()]
    train(TrainingSet(texts, citations), embed, SHORT, tmp_path / "dtc")
    assert (tmp_path / "dtc").read_bytes() == weights


def test_a_corpus_without_citations_trains(corpus, embed, tmp_path):
    texts = [*corpus.texts, Text("a paper still waiting for its vector")]
    train(TrainingSet(texts, libraries=[[], [3], [200, 4]]), embed, SHORT, tmp_path / "new" / "dtc")
    same, other = Scorer(tmp_path / "new" / "dtc").match(texts, [(10, 0), (11, 0)])
    assert same.score > other.score


def test_libraries_link_their_own_papers(corpus, monkeypatch):
    monkeypatch.setattr(examples, "ENOUGH_LINKS", 0)
    data, vectors = examples.embedded(TrainingSet(corpus.texts, libraries=[[1, 2, 2], [5], [7, 9]]))
    links = examples.links(data, vectors, np.random.default_rng(0))
    assert sorted(links.tolist()) == [[1, 2], [2, 1], [7, 9], [9, 7]]


def test_training_stops_when_unseen_papers_gain_nothing(corpus, embed, tmp_path, monkeypatch):
    monkeypatch.setattr("nextpaper_model.dtc.training.LEARNING_RATE", 0)
    config = TrainingConfig(steps=100, check_every=2, patience=2)
    assert train(corpus, embed, config, tmp_path / "dtc").step == 4


def test_training_stops_when_its_time_is_up(corpus, embed, tmp_path):
    assert train(corpus, embed, TrainingConfig(minutes=1e-9), tmp_path / "dtc").step == 1


@pytest.mark.parametrize("count", [0, 1, 2])
def test_too_few_papers_are_refused(corpus, embed, tmp_path, count):
    with pytest.raises(ValueError, match="too few papers"):
        train(TrainingSet(corpus.texts[:count]), embed, SHORT, tmp_path / "dtc")
