"""The matcher service."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from nextpaper.errors import InvalidArgument
from nextpaper.v1.inference_pb2 import MatchRequest, MatchResponse
from nextpaper_model.bundle import Bundle

if TYPE_CHECKING:
    from nextpaper_model.dtc.scorer import Scorer


class MatcherService:
    """Loads DTC on first use, since most commands never match."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._thread = ThreadPoolExecutor(1)

    async def match(self, request: MatchRequest) -> MatchResponse:
        return await asyncio.wrap_future(self._thread.submit(self._match, request))

    def _match(self, request: MatchRequest) -> MatchResponse:
        from nextpaper_model.dtc.scorer import Text

        pairs = [(pair.candidate, pair.saved) for pair in request.pairs]
        if not all(0 <= place < len(request.texts) for pair in pairs for place in pair):
            raise InvalidArgument("a pair names a text that is not in the request")
        texts = [
            Text(t.title, t.abstract, np.frombuffer(t.vector, "<f2") if t.vector else None)
            for t in request.texts
        ]
        response = MatchResponse(model=self._bundle.name)
        for match in self._scorer.match(texts, pairs):
            response.matches.add(score=match.score, words=match.words)
        return response

    @cached_property
    def _scorer(self) -> "Scorer":
        from nextpaper_model.dtc.scorer import Scorer

        return Scorer(self._bundle.dtc)
