from itertools import islice

import numpy as np
import pytest

from nextpaper.corpus import vectors
from nextpaper.corpus.vectors import Vectors
from nextpaper_model.arrays import unit


def clustered(rng, count, dimensions):
    centres = rng.normal(size=(50, dimensions))
    points = centres[rng.integers(50, size=count)] + rng.normal(size=(count, dimensions))
    return unit(points).astype("<f2")


def holding(points):
    index = Vectors(np.zeros((0, 0), np.int8), np.zeros(0, np.float32))
    index.extend([point.tobytes() for point in points])
    return index


@pytest.mark.parametrize("outlier", [0, 0.8])
def test_a_vector_comes_back_all_but_unchanged(outlier):
    points = clustered(np.random.default_rng(0), 100, 384).astype(np.float32)
    points[:, 0] += outlier
    points = unit(points)

    found = holding(points.astype("<f2"))[np.arange(100)]

    assert np.linalg.norm(found - points, axis=1).max() < 0.035


def test_the_shortlist_holds_nearly_all_of_the_nearest():
    rng = np.random.default_rng(0)
    points = clustered(rng, 40_000, 384)
    index, rows = holding(points), np.arange(len(points))

    for query in unit(points[:30].reshape(10, 3, -1).astype(np.float32).sum(1)):
        exact = np.argsort(-(index[rows] @ query))[:150]
        assert len(set(exact) & set(islice(index.nearest(query, rows), 150))) >= 148


@pytest.mark.parametrize("dimensions", [20, 64, 100])
def test_every_allowed_row_comes_once_however_the_vectors_arrived(dimensions, monkeypatch):
    monkeypatch.setattr(vectors, "_SHORTLIST", 16)
    rng = np.random.default_rng(dimensions)
    points = clustered(rng, 2000, dimensions)
    rows, query = np.flatnonzero(rng.random(2000) < 0.7)[5:], points[9].astype(np.float32)
    grown = Vectors(np.zeros((0, 0), np.int8), np.zeros(0, np.float32))
    grown.extend([b""] * 3)
    for part in np.array_split(points[3:], 7):
        grown.extend([point.tobytes() for point in part])

    found = list(grown.nearest(query, rows))

    assert sorted(found) == rows.tolist()
    assert found == list(holding(points).nearest(query, rows))
