"""The peers' way: a model fitted for each request."""

import gc
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from threadpoolctl import threadpool_limits

from loadtest.speed.clock import Times, timed
from nextpaper.papers import text_of
from nextpaper.settings import Settings
from nextpaper.training.papers import WholeCorpus
from nextpaper.wiring import Parts
from nextpaper_model.arrays import largest
from nextpaper_model.ranking.peers import Method, Peers


class Baselines:
    def __init__(self, corpus: WholeCorpus) -> None:
        self._corpus = corpus
        self._peers = Peers([text_of(record.paper) for record in corpus.records], corpus.vectors)
        gc.freeze()  # Or collecting among these records would be timed as the server's.

    @classmethod
    async def of(cls, data: Path) -> Self:
        async with Parts(Settings.read(data=data)) as parts:
            return cls(await WholeCorpus.read(parts.store.papers, parts.encoder))

    def times(self, library: Sequence[str]) -> dict[str, Times]:
        """Fitting, scoring and picking ten, with the features ready and no RPC."""
        rows = self._corpus.rows_of(library)

        def time(method: Method, repeats: int) -> Times:
            method(rows)
            return timed(lambda: largest(method(rows), 10), repeats)

        times = {"an SVM": time(self._peers.svm, 3), "logistic": time(self._peers.logistic, 20)}
        with threadpool_limits(1):
            return times | {"logistic on one thread": time(self._peers.logistic, 20)}
