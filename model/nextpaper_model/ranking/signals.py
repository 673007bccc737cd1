"""All that the ranker knows about a candidate. Training and serving both come through here.

More of any signal is never worse, and NaN means unknown.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from nextpaper_model.arrays import (
    Floats,
    PaperArrays,
    look_up,
    products,
    row_numbers,
    row_sums,
    self_products,
    unit,
    weighted_sum,
)
from nextpaper_model.ranking.community import Others

SIGNALS = {
    "terms": ("terms_mean", "terms_max", "terms_top3", "terms_rms", "terms_spread"),
    "vectors": ("vectors_mean", "vectors_max", "vectors_top3", "vectors_rms", "whitened_mean"),
    "classifier": ("classifier", "central", "smoothed"),
    "authors": ("authors_sum", "authors_max", "authors_on_topic"),
    "years": ("years_recency", "years_density"),
    "readers": (
        *("joint_classifier", "popularity", "relative_popularity", "votes", "vote_share"),
        *("walk", "cosaved_max", "cosaved_rms"),
    ),
    "citations": ("cited", "cited_share", "coupling"),
}
# These also count as a share of the request's best, which means the same in any corpus.
_RELATIVE = (
    *("terms_mean", "terms_rms", "terms_spread", "vectors_mean", "vectors_rms", "classifier"),
    *("central", "joint_classifier", "votes", "walk", "cited_share"),
)
# Not merits, but how far to trust the others.
CONTEXT = ("library_size", "evidence", "length", "crowding")
FEATURES = (
    *(name for names in SIGNALS.values() for name in names),
    *(f"{name}_relative" for name in _RELATIVE),
    *CONTEXT,
)

_CLASSIFIER_PAPERS = 250
_RIDGE = 5

Columns = dict[str, Floats]


@dataclass(frozen=True)
class Signals:
    features: Floats  # [candidates, FEATURES]
    closeness: Floats  # [candidates, saved]


def closeness(a: PaperArrays, b: PaperArrays) -> Floats:
    """About 0 for unrelated papers, 1 for close ones, and 3 for a paper with itself."""
    return _closeness(a.vectors @ b.vectors.T, products(a.terms, b.terms))


def signals(
    candidates: PaperArrays, saved: PaperArrays, weights: Floats, others: Others | None
) -> Signals:
    """`saved` is heaviest first, and its `weights` sum to 1."""
    papers, split = PaperArrays.stack(candidates, saved), len(candidates)
    fitted = split + min(len(saved), _CLASSIFIER_PAPERS)
    # [candidates and the first saved, candidates and all saved]
    vectors = papers.vectors[:fitted] @ papers.vectors.T
    terms, authors = self_products(papers.terms, fitted), self_products(papers.authors, fitted)
    to_saved = np.s_[:split, split:]
    topic = vectors[:, :fitted].clip(min=0) ** 2 + terms[:, :fitted]
    kernel = topic + 0.3 * authors[:, :fitted]

    columns = _summaries("terms", terms[to_saved], weights)
    columns["terms_mean"] -= candidates.commonness
    columns["terms_spread"] = np.sqrt(terms[to_saved]) @ weights
    columns |= _summaries("vectors", vectors[to_saved], weights)
    columns["whitened_mean"] = candidates.vectors @ unit(weights @ saved.vectors)
    columns["classifier"] = _classify(kernel, split, weights)
    columns |= _neighbourhood(topic + terms[:, :fitted], split, columns)
    columns |= _authors(candidates, authors[to_saved], vectors[to_saved], weights)
    columns |= _years(candidates.years, saved.years, weights)
    columns |= _citations(candidates, saved)
    if others:
        columns |= _readers(others, papers, kernel, split, weights)
    columns["library_size"] = np.full(split, len(saved), np.float32)
    columns["length"] = np.diff(candidates.terms.indptr)
    columns |= {
        f"{name}_relative": _relative(columns[name]) for name in _RELATIVE if name in columns
    }
    unknown = np.full(split, np.nan)
    features = np.array([columns.get(name, unknown) for name in FEATURES], np.float32).T
    return Signals(features, _closeness(vectors[to_saved], terms[to_saved]))


def _closeness(vectors: Floats, terms: Floats) -> Floats:
    return vectors + 2 * terms


def _summaries(name: str, cosines: Floats, weights: Floats) -> Columns:
    best = np.sort(cosines * (weights / weights.max()) ** 0.25, axis=1)[:, -3:]
    return {
        f"{name}_mean": cosines @ weights,
        f"{name}_max": best[:, -1],
        f"{name}_top3": best.mean(1),
        f"{name}_rms": np.sqrt(cosines.clip(min=0) ** 2 @ weights),
    }


def _classify(kernel: Floats, split: int, weights: Floats) -> Floats:
    """Kernel ridge regression of saved papers against candidates, in closed form.

    The candidates are the hardest negatives there are. Each is scored by the model fitted
    without it, which one inverse gives for all of them.
    """
    targets = np.concatenate([np.zeros(split, np.float32), weights / weights.mean()])[: len(kernel)]
    factor, _ = lapack.spotrf(kernel + _RIDGE * np.eye(len(kernel), dtype=np.float32), lower=True)
    root, _ = lapack.strtri(factor, lower=True)  # The inverse is root.T @ root.
    scores: Floats = -(root @ targets @ root) / (root**2).sum(0)
    return scores[:split]


def _neighbourhood(topic: Floats, split: int, columns: Columns) -> Columns:
    """Likeness to the library's most central papers, and the merit of a candidate's neighbours."""
    np.fill_diagonal(topic, 0)
    centrality = topic[split:, split:].sum(1) + 1e-6
    merit = sum(x / (x.std() + 1e-9) for x in (columns["terms_mean"], columns["vectors_mean"]))
    near = topic[:split, :split] ** 2
    return {
        "central": topic[:split, split:] @ centrality / centrality.sum(),
        "smoothed": near @ np.maximum(merit - np.median(merit), 0) / (near.sum(1) + 1e-6),
        "crowding": near.sum(1),
    }


def _authors(candidates: PaperArrays, shared: Floats, vectors: Floats, weights: Floats) -> Columns:
    scale = np.where(np.diff(candidates.authors.indptr), np.float32(1), np.nan)
    total = weights * len(weights) ** 0.5
    return {
        "authors_sum": shared @ total * scale,
        "authors_max": shared.max(1) * scale,
        "authors_on_topic": (shared * vectors.clip(min=0)) @ total * scale,
    }


def _years(years: Floats, saved: Floats, weights: Floats) -> Columns:
    dated = ~np.isnan(saved)
    if not dated.any():
        return {}
    saved, weights = saved[dated], weights[dated] / weights[dated].sum()
    # Being newer than the library is no fault: new papers are what readers come for.
    usual = np.median(saved)
    years, places = np.unique(np.minimum(years, saved.max()), return_inverse=True)
    return {
        "years_recency": np.minimum(years - usual, 0)[places],
        "years_density": (np.exp(-np.abs(years[:, None] - saved) / 2) @ weights)[places],
    }


def _citations(candidates: PaperArrays, saved: PaperArrays) -> Columns:
    if not candidates.references.nnz and not saved.references.nnz:
        return {}
    theirs, own = candidates.references, saved.references
    saved_weights = ((np.diff(own.indptr) + 1) ** -0.5).astype(np.float32)
    order = np.argsort(saved.keys)
    citing = look_up(saved.keys[order], saved_weights[order], theirs.indices)
    references = weighted_sum(own, saved_weights)
    cited = row_sums(citing, theirs.indptr) + look_up(*references, candidates.keys)
    coupling = row_sums(look_up(*references, theirs.indices), theirs.indptr)
    lengths = np.diff(theirs.indptr)
    scale = np.where((lengths > 0) | (cited > 0), np.float32(1), np.nan)
    return {
        "cited": cited * scale,
        "cited_share": cited * scale / np.sqrt(lengths + 1),
        "coupling": coupling * scale / np.sqrt(lengths + 1),
    }


def _readers(
    others: Others, papers: PaperArrays, kernel: Floats, split: int, weights: Floats
) -> Columns:
    saves = others.saves(papers.keys)
    popularity = saves.sum(1)
    theirs, own = popularity[:split], popularity[split:]
    likeness = others.likeness(saves[split:])
    votes = saves[:split] @ likeness
    # A reader who saves everything says less about any two papers.
    discounted = saves[: len(kernel)]
    discounted.data *= (others.sizes[discounted.indices] + 1) ** -0.5
    together = (discounted @ saves.T).toarray()
    # Halfway to a cosine, so that a much-saved paper keeps some of its weight.
    scale = (together.diagonal() + 0.5) ** -0.25
    # The more readers a library's papers have, the less their text counts.
    joint = kernel / (1 + own.mean() / 4) + 0.2 * _linked(papers, len(kernel))
    joint += 0.5 * together[:, : len(kernel)] * scale * scale[:, None]
    cosaved = together[:split, split:] / np.sqrt((theirs[:, None] + 2) * (own + 2))
    columns = {
        "joint_classifier": _classify(joint, split, weights),
        "popularity": theirs,
        "relative_popularity": theirs / max(1, own.mean() + 0.5),
        "votes": votes,
        "vote_share": votes / (likeness.sum() + 1e-6),
        "walk": together[:split, split:] @ (1 / (own + 1)) / (theirs + 1) ** 0.4,
        "cosaved_max": cosaved.max(1),
        "cosaved_rms": np.sqrt((cosaved**2).sum(1)),
    }
    untried = papers.is_new[:split] & (theirs == 0)
    columns = {name: np.where(untried, np.nan, column) for name, column in columns.items()}
    return columns | {"evidence": np.full(split, np.log1p(own.mean()), np.float32)}


def _linked(papers: PaperArrays, count: int) -> Floats | float:
    """The first papers' likeness by citation: shared references, and a link worth three."""
    references, keys = papers.references[:count], papers.keys[:count]
    if not references.nnz:
        return 0
    order = np.argsort(keys)
    cited = look_up(keys[order], order, references.indices, -1)
    links = np.eye(count, dtype=np.float32)
    links[row_numbers(references.indptr)[cited >= 0], cited[cited >= 0]] = 1
    scale = ((np.diff(references.indptr) + 2) ** -0.5).astype(np.float32)
    shared = self_products(references, count)
    linked: Floats = (shared + 3 * np.maximum(links, links.T)) * scale * scale[:, None]
    return linked


def _relative(column: Floats) -> Floats:
    best = np.sort(column[~np.isnan(column)])[-20:]
    return column / max(float(best.mean()), 1e-6) if len(best) else column
