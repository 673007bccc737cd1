"""A library's separate interests, and a fair share of the list for each."""

import numpy as np

from nextpaper_model.arrays import Floats, Ints, unit

MOST_INTERESTS = 5
_FIRST_GROUPS = 6
_LEAST_SHARE = 0.08
# Two groups are separate interests when their papers are at most this alike across, as within.
_APART = 0.25
_LEAST_COHESION = 0.03
# An interest is sure of this much of its share of the places; merit decides the rest.
_ASSURED = 0.6


def group(vectors: Floats) -> Ints:
    """Each paper's interest, numbered from the largest: too many groups, then the alike merged."""
    labels = np.zeros(len(vectors), np.int64)
    if len(vectors) < 4:
        return labels
    groups = _scatter(vectors, min(_FIRST_GROUPS, len(vectors) // 2))
    least = max(2, round(_LEAST_SHARE * len(vectors)))
    while len(groups) > 1:
        groups.sort(key=len, reverse=True)
        likeness = _likeness(vectors, groups)
        a, b = divmod(int(likeness.argmax()), len(groups))
        if likeness[a, b] < _APART and len(groups) <= MOST_INTERESTS:
            if len(groups[-1]) >= least:
                break
            a, b = len(groups) - 1, int(likeness[-1].argmax())
        rest = [members for place, members in enumerate(groups) if place not in (a, b)]
        groups = [*rest, np.concatenate([groups[a], groups[b]])]
    for label, members in enumerate(groups):
        labels[members] = label
    return labels


def assign(vectors: Floats, grouped: Floats, labels: Ints) -> Ints:
    """For more papers, the interest whose centre is nearest."""
    nearest: Ints = (vectors @ _centres(grouped, labels).T).argmax(1)
    return nearest


def share_out(labels: Ints, shares: Floats) -> Ints:
    """A new order for a ranked list, in which no interest falls far behind its share."""
    queues = [np.flatnonzero(labels == label)[::-1].tolist() for label in range(len(shares))]
    assured, given, order = (shares * _ASSURED).tolist(), [0] * len(shares), []
    for place in range(1, len(labels) + 1):
        offering = [label for label, queue in enumerate(queues) if queue]
        owed = [label for label in offering if given[label] + 0.75 <= assured[label] * place]
        label = min(owed or offering, key=lambda label: queues[label][-1])
        order.append(queues[label].pop())
        given[label] += 1
    return np.array(order, np.int64)


def _scatter(vectors: Floats, count: int) -> list[Ints]:
    """K-means, from the most central paper and then the farthest ones."""
    # Each paper as the sum of those like it, which brings out what several have in common.
    smoothed = unit(np.linalg.multi_dot([vectors, vectors.T, vectors]))
    centres = smoothed[[np.argmax(smoothed @ smoothed.sum(0))]]
    while len(centres) < count:
        centres = np.vstack([centres, smoothed[(smoothed @ centres.T).max(1).argmin()]])
    for points in [smoothed] * 4 + [vectors] * 2:
        labels = (points @ centres.T).argmax(1)
        centres = _centres(points, labels)
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]


def _centres(points: Floats, labels: Ints) -> Floats:
    return unit((labels == np.unique(labels)[:, None]) @ points)


def _likeness(vectors: Floats, groups: list[Ints]) -> Floats:
    """The mean cosine across two groups, over the geometric mean of those within them."""
    sizes = np.array([len(members) for members in groups])
    sums = np.array([vectors[members].sum(0) for members in groups])
    products = sums @ sums.T
    within = (products.diagonal() - sizes) / (sizes * (sizes - 1)).clip(min=1)
    scale = sizes * np.sqrt(within.clip(min=_LEAST_COHESION))
    likeness: Floats = products / np.outer(scale, scale)
    np.fill_diagonal(likeness, -np.inf)
    return likeness
