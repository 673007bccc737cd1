import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import ndcg_score

from nextpaper_model import tfidf
from nextpaper_model.arrays import hashed, largest, products, row_sums, self_products, unit
from nextpaper_model.bundle import Bundle
from nextpaper_model.ranking import interests, signals
from nextpaper_model.ranking.fitting import Episode, as_ranker, fit_trees
from nextpaper_model.ranking.metrics import ndcg_at_10
from nextpaper_model.ranking.ranker import Ranker
from nextpaper_model.ranking.signals import CONTEXT, FEATURES
from nextpaper_model.text import author_key
from nextpaper_model.whitening import Whitening


def features(rng, rows):
    values = rng.normal(0.3, 0.5, (rows, len(FEATURES))).astype(np.float32)
    return np.where(rng.random(values.shape) < 0.2, np.nan, values)


def test_the_stored_trees_score_as_scikit_learn_does(tmp_path):
    rng = np.random.default_rng(0)
    x = features(rng, 4000)
    hits = (x[:, 0] + np.isnan(x[:, 1]) + rng.normal(size=len(x))) > 1
    model = fit_trees([Episode(x, hits, 10)])
    as_ranker(model).save(tmp_path / "ranker")

    unseen = features(rng, 500)

    assert np.allclose(
        Ranker.load(tmp_path / "ranker").score(unseen), model.decision_function(unseen)
    )


def test_in_the_shipped_ranker_more_of_a_signal_is_never_worse():
    ranker, x = Ranker.load(Bundle().ranker), features(np.random.default_rng(0), 300)
    for place in (place for place, name in enumerate(FEATURES) if name not in CONTEXT):
        more = x.copy()
        more[:, place] += 0.5
        assert (ranker.score(more) >= ranker.score(x) - 1e-9).all()
    assert ranker.dtc_weight > 0


def test_the_classifier_scores_each_candidate_as_if_fitted_without_it():
    points = unit(np.random.default_rng(0).normal(size=(20, 6)))
    targets = np.arange(20) >= 15

    scores = signals._classify(points @ points.T, 15, np.full(5, 0.2, np.float32))

    for row in range(15):
        rest = np.arange(20) != row
        model = KernelRidge(alpha=signals._RIDGE).fit(points[rest], targets[rest])
        assert scores[row] == pytest.approx(model.predict(points[[row]])[0], abs=1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_interests_are_found_where_they_are_and_only_there(seed):
    rng = np.random.default_rng(seed)
    truth = np.repeat([0, 1, 2], [30, 12, 6])
    centres = unit(rng.normal(size=(3, 384)))
    noise = 1.5 * unit(rng.normal(size=(48, 384)))

    assert interests.group(unit(centres[truth] + noise)).tolist() == truth.tolist()
    assert not interests.group(unit(centres[0] + noise)).any()


@pytest.mark.parametrize("seed", range(10))
def test_sharing_out_keeps_every_paper_and_each_interests_own_order(seed):
    rng = np.random.default_rng(seed)
    labels = np.sort(rng.integers(2, size=60))

    order = interests.share_out(labels, np.array([0.8, 0.2], np.float32))

    assert sorted(order) == list(range(60))
    assert labels[order[:10]].sum() == 1
    assert all((np.diff(order[labels[order] == label]) > 0).all() for label in (0, 1))


@pytest.mark.parametrize("seed", range(10))
def test_ndcg_and_largest_agree_with_the_references(seed):
    rng = np.random.default_rng(seed)
    scores, wanted = rng.random(50), rng.random(50) < 0.2

    assert largest(scores, 10).tolist() == np.argsort(-scores)[:10].tolist()
    ours = ndcg_at_10(wanted[largest(scores, 50)], wanted.sum())
    assert ours == pytest.approx(ndcg_score([wanted], [scores], k=10))


@pytest.mark.parametrize("seed", range(10))
def test_sums_and_products_of_sparse_rows_agree_with_dense_ones(seed):
    rng = np.random.default_rng(seed)
    present = rng.random((90, 300)) < rng.random(300) ** 8 * (rng.random((90, 1)) < 0.8)
    dense = rng.random((90, 300), np.float32) * present
    plain = csr_array(dense)
    rows = hashed(plain.data, plain.indices.astype(np.int64) << 40, plain.indptr)

    assert np.allclose(self_products(rows, 60), dense[:60] @ dense.T)
    assert np.allclose(products(rows[:seed], rows[40:]), dense[:seed] @ dense[40:].T)
    assert np.allclose(row_sums(rows.data, rows.indptr), dense.sum(1))


@pytest.mark.parametrize("papers", [0, 1, 2, 200])
def test_statistics_of_tiny_corpora_are_finite(papers):
    vectors = np.column_stack([unit(np.ones((papers, 8))), np.ones(papers)])

    assert np.isfinite(Whitening.from_moments(vectors.T @ vectors).apply(np.eye(8))).all()
    frequencies = np.arange(papers + 2, dtype=np.int32)
    assert (tfidf.weigh(np.ones(papers + 2, np.uint32), frequencies, papers) > 0).all()


def test_terms_ignore_case_accents_plurals_and_tex():
    assert tfidf.terms_of(r"The \emph{Schrödinger} EQUATIONS") == [
        "schrodinger",
        "equation",
        "schrodinger equation",
    ]


@pytest.mark.parametrize(
    "name", ["Ada King Lovelace", "Lovelace, A. K.", "Lovelace AK", "ADA LOVELACE"]
)
def test_an_author_is_the_same_in_any_style(name):
    assert author_key(name) == "lovelace a"
