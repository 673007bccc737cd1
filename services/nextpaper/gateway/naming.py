"""Names for interests."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from nextpaper.errors import NotFound
from nextpaper_model.arrays import largest, look_up, weighted_sum
from nextpaper_model.text import STOP_WORDS, content_words, is_telling, singular, words
from nextpaper_model.tfidf import term_id

_TERMS = 3


def interest_name(titles: Sequence[str], weights: csr_array, taken: Sequence[str]) -> str:
    """The phrases of the titles that have most weight in these papers, with no word twice."""
    uses: defaultdict[str, list[list[str]]] = defaultdict(list)
    for title in titles:
        for term, phrase in _phrases(title).items():
            uses[term].append(phrase)
    terms = [term for term in uses if len(uses[term]) > 1] or list(uses)
    ids = np.array([term_id(term) for term in terms], np.int64)
    merits = look_up(*weighted_sum(weights, np.ones(len(titles), np.float32)), ids)
    phrases = [_usual(uses[term]) for term in terms]
    # A phrase says more than a word, and what recurs more than what does not.
    merits *= [len(uses[t]) ** 0.5 * len(p) for t, p in zip(terms, phrases, strict=True)]
    chosen: list[str] = []
    for place in largest(merits, 20).tolist():
        phrase, used = phrases[place], set(map(singular, " ".join(chosen).split()))
        if len(chosen) < _TERMS and used.isdisjoint(map(singular, phrase)):
            chosen.append(" ".join(phrase))
    name = ", ".join(chosen) or titles[0][:60]
    return f"{name} ({len(taken) + 1})" if name in taken else name


def nearest_name(names: Sequence[str], wanted: str) -> int:
    """An interest's name drifts as papers are saved, so the one that shares most words serves."""
    if wanted in names:
        return list(names).index(wanted)
    shared = [len(set(content_words(name)) & set(content_words(wanted))) for name in names]
    if not any(shared):
        raise NotFound(f"the profile has no interest named {wanted[:200]!r}")
    return shared.index(max(shared))


def _phrases(title: str) -> dict[str, list[str]]:
    """Each word and each pair of neighbours; a pair with the word that follows it, if any."""
    runs: list[list[str]] = [[]]
    for word in words(title[:300]):
        if word in STOP_WORDS or not is_telling(word):
            runs.append([])
        else:
            runs[-1].append(word)
    phrases: dict[str, list[str]] = {}
    for run in runs:
        stems = [singular(word) for word in run]
        phrases |= {stem: [word] for stem, word in zip(stems, run, strict=True)}
        phrases |= {" ".join(stems[at : at + 2]): run[at : at + 3] for at in range(len(run) - 1)}
    return phrases


def _usual(uses: Sequence[list[str]]) -> Sequence[str]:
    """With the third word where most titles go on alike: "inverse reinforcement learning"."""
    if len(uses) == 1:
        return uses[0][:2]
    ((phrase, count),) = Counter(map(tuple, uses)).most_common(1)
    return phrase if count >= 0.75 * len(uses) else phrase[:2]
