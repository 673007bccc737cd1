import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nextpaper_model.dtc import scorer as serving
from nextpaper_model.dtc.network import DTC
from nextpaper_model.dtc.plain import plain_scores
from nextpaper_model.dtc.scorer import SHIPPED, Scorer, Text
from nextpaper_model.dtc.weights import load_weights, save_weights
from nextpaper_model.hardware import best_device
from nextpaper_model.text import content_words

# Model-written.
PARSING = Text(
    "Dependency parsing with spanning trees",
    "We propose a new method that finds the dependency tree of a sentence as a maximum spanning "
    "tree. Results on a Czech treebank show that the parser is accurate.",
)
TREEBANKS = Text(
    "A treebank for training dependency parsers",
    "We propose a new method to annotate sentences with syntactic trees. Results show that parsers "
    "trained on the treebank are accurate.",
)
LIVER = Text(
    "Sorafenib in advanced hepatocellular carcinoma",
    "In a randomised trial, patients with liver cancer who received sorafenib survived longer.",
)
TUMOURS = Text(
    "Lenvatinib versus sorafenib for unresectable hepatocellular tumours",
    "We compared the survival of patients on two kinase inhibitors.",
)
CATALYSIS = Text("Palladium-catalysed cross-coupling of aryl halides with organoboron compounds")
COUPLING = Text("Nickel catalysts for the coupling of aryl chlorides and boronic acids")
PAPERS = [PARSING, TREEBANKS, LIVER, TUMOURS, CATALYSIS, COUPLING]
ODD = [
    Text(""),
    Text("the of and", "?!"),
    Text("", "An abstract without a title"),
    Text("深度学习在医学图像中的应用", "Глубокое обучение. التعلم العميق \x00 \ud800"),
    Text("x" * 1_000_000, "word " * 200_000),
]


def every_pair(texts):
    return [(a, b) for a in range(len(texts)) for b in range(len(texts))]


def scores(scorer, texts, pairs):
    return [match.score for match in scorer.match(texts, pairs)]


@pytest.fixture(scope="module")
def mixed(embed):
    vectors = embed([text.title for text in PAPERS])
    return [*PAPERS, *ODD, *(replace(t, vector=v) for t, v in zip(PAPERS, vectors, strict=True))]


@pytest.mark.parametrize("in_torch", [False, True])
@pytest.mark.parametrize("noise", [0, 0.02])
def test_scores_agree_with_the_plain_network(mixed, monkeypatch, tmp_path, in_torch, noise):
    """If this fails after a change to the network, run `make graphs`."""
    monkeypatch.setattr(serving, "has_gpu", lambda: in_torch)
    (shipped, lexicon), rng = load_weights(SHIPPED), np.random.default_rng(0)
    parameters = {n: np.array(rng.normal(part, noise), np.float32) for n, part in shipped.items()}
    save_weights(tmp_path / "dtc", parameters, lexicon)
    network, pairs = DTC.trained(parameters, best_device()), every_pair(mixed)

    plain = plain_scores(network, lexicon, [(mixed[a], mixed[b]) for a, b in pairs])

    assert scores(Scorer(tmp_path / "dtc"), mixed, pairs) == pytest.approx(plain, abs=1e-5)


def test_a_match_does_not_depend_on_its_batch(scorer, mixed):
    pairs = random.Random(0).sample(every_pair(mixed), 80)
    for pair, together in zip(pairs, scorer.match(mixed, pairs), strict=True):
        [alone] = scorer.match(mixed, [pair])
        assert alone.score == pytest.approx(together.score, abs=1e-5)
        assert set(alone.words) == set(together.words)


def test_each_paper_matches_its_own_field_best(scorer):
    for saved in range(len(PAPERS)):
        others = [i for i in range(len(PAPERS)) if i != saved]
        best = others[np.argmax(scores(scorer, PAPERS, [(i, saved) for i in others]))]
        assert best == saved ^ 1


def test_closer_sentence_vectors_raise_the_score(scorer):
    turned = [replace(TUMOURS, vector=np.array([c, (1 - c * c) ** 0.5])) for c in (0, 0.3, 0.6)]
    saved = replace(LIVER, vector=np.array([1.0, 0.0]))
    low, middle, high = scores(scorer, [*turned, saved], [(0, 3), (1, 3), (2, 3)])
    assert low < middle < high


def test_matched_words_are_telling(scorer):
    parsing, liver, unrelated = scorer.match(PAPERS, [(0, 1), (2, 3), (4, 0)])
    assert {"dependency", "treebank"} <= set(parsing.words)
    assert not {"propose", "new", "method", "results", "show"} & set(parsing.words)
    assert {"sorafenib", "hepatocellular"} <= set(liver.words)
    assert unrelated.words == ()


def test_numbers_and_single_letters_are_no_reasons(scorer):
    [match] = scorer.match([Text("Ribosome q 1987")], [(0, 0)])
    assert match.words == ("ribosome",)


def test_a_text_without_words_matches_nothing(scorer):
    assert max(scores(scorer, [Text(""), PARSING], [(0, 0), (0, 1), (1, 0)])) < 0.3


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.builds(Text, st.text(), st.text()), min_size=1, max_size=3))
def test_any_text_gets_a_score_and_words_of_its_own(scorer, texts):
    pairs = every_pair(texts)
    for (candidate, _), match in zip(pairs, scorer.match(texts, pairs), strict=True):
        own = content_words(texts[candidate].title) + content_words(texts[candidate].abstract)
        assert 0 <= match.score <= 1
        assert len(set(match.words)) == len(match.words) <= 5
        assert set(match.words) <= set(own)


def test_no_pairs_give_no_matches(scorer):
    assert scorer.match([], []) == []


def test_forgetting_words_changes_no_score(scorer, monkeypatch):
    texts = [Text(f"w{i} w{i + 1}", " ".join(f"v{i}x{j}" for j in range(70))) for i in range(40)]
    pairs = [(i, i + 1) for i in range(39)]
    expected = scores(scorer, texts, pairs)
    monkeypatch.setattr(serving, "REMEMBERED_WORDS", 100)
    monkeypatch.setattr(serving, "PAIRS_AT_ONCE", 2)
    assert scores(Scorer(), texts, pairs) == pytest.approx(expected, abs=1e-4)


def test_idf_rises_from_common_to_unknown_words(scorer):
    assert 0 < scorer.idf("the") < scorer.idf("model") < scorer.idf("treebank") < scorer.idf("qzxv")


def test_serving_imports_nothing_heavy():
    program = """
import sys
from nextpaper_model.dtc.scorer import Scorer, Text
from nextpaper_model.hardware import has_gpu
Scorer().match([Text("a title")], [(0, 0)])
heavy = {"sklearn", "matplotlib", "onnx", "torch._dynamo" if has_gpu() else "torch"}
sys.exit(bool(heavy & sys.modules.keys()))
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_scoring_needs_no_onnx_runtime():
    program = """
import sys
sys.modules["onnxruntime"] = None
from nextpaper_model.dtc.scorer import Scorer, Text
print(*Scorer().match([Text("Ribosome")], [(0, 0)])[0].words)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "ribosome\n"
