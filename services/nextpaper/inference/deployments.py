"""The matcher and the embedder as Ray Serve applications. deploy/serve.yaml sizes them."""

import logging
from collections.abc import Awaitable, Callable
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import grpc
from ray import serve
from ray.serve.grpc_util import RayServegRPCContext

from nextpaper.errors import FailedPrecondition, InvalidArgument, NextpaperError
from nextpaper.inference.embedder import EmbedderService
from nextpaper.inference.matcher import MatcherService
from nextpaper.rpc.access import check_token
from nextpaper.rpc.methods import HIDDEN_ERROR
from nextpaper.settings import Settings
from nextpaper.v1.inference_pb2 import EmbedRequest, EmbedResponse, MatchRequest, MatchResponse
from nextpaper_model.bundle import Bundle

log = logging.getLogger("ray.serve")

Request = TypeVar("Request")
Response = TypeVar("Response")

# A batch is whatever arrived while the last one ran, so a lone request waits for nothing.
_batched = serve.batch(max_batch_size=8, batch_wait_timeout_s=0)
# A bulk request joins a batch with this many texts at a time, and a search gets in between.
_SLICE = 32


class _Replica:
    def __init__(self) -> None:
        self._token = Settings.read().admin_token
        if not self._token:
            raise FailedPrecondition(
                "Ray Serve listens on every interface: set NEXTPAPER_ADMIN_TOKEN on Ray's nodes"
            )

    async def _answer(
        self,
        work: Callable[[Request], Awaitable[Response]],
        request: Request,
        context: RayServegRPCContext,
        blank: Response,
    ) -> Response:
        """Never raises, since the proxy would send the traceback to the caller."""
        try:
            check_token(self._token, dict(context.invocation_metadata()).get("authorization"))
            return await work(request)
        except NextpaperError as error:
            context.set_code(grpc.StatusCode[error.code])
            context.set_details(str(error))
        except Exception:
            log.exception("a request failed")
            context.set_code(grpc.StatusCode.INTERNAL)
            context.set_details(HIDDEN_ERROR)
        return blank


class Matcher(_Replica):
    async def __init__(self, bundle: Bundle) -> None:  # type: ignore[misc]
        """Serve sends no request until this returns."""
        super().__init__()
        self._service = MatcherService(bundle)
        text = MatchRequest.Text(title="Warming up")
        await self._service.match(MatchRequest(texts=[text], pairs=[MatchRequest.Pair()]))

    async def Match(self, request: MatchRequest, grpc_context: RayServegRPCContext) -> Any:
        return await self._answer(self._match, request, grpc_context, MatchResponse())

    async def _match(self, request: MatchRequest) -> MatchResponse:
        # Checked alone, so that a bad request neither fails its batch nor reads another's texts.
        places = (place for pair in request.pairs for place in (pair.candidate, pair.saved))
        if not all(0 <= place < len(request.texts) for place in places):
            raise InvalidArgument("a pair names a text that is not in the request")
        return await self._match_together(request)

    @_batched
    async def _match_together(self, requests: list[MatchRequest]) -> list[MatchResponse]:
        joined = MatchRequest()
        for request in requests:
            before = len(joined.texts)
            joined.texts.extend(request.texts)
            for pair in request.pairs:
                joined.pairs.add(candidate=before + pair.candidate, saved=before + pair.saved)
        response = await self._service.match(joined)
        matches = iter(response.matches)
        return [
            MatchResponse(matches=islice(matches, len(request.pairs)), model=response.model)
            for request in requests
        ]


class Embedder(_Replica):
    async def __init__(self, encoder: str) -> None:  # type: ignore[misc]
        super().__init__()
        self._encoder = encoder
        self._service = EmbedderService(encoder)
        await self._service.embed(EmbedRequest(texts=["Warming up"]))

    async def Embed(self, request: EmbedRequest, grpc_context: RayServegRPCContext) -> Any:
        return await self._answer(self._embed, request, grpc_context, EmbedResponse())

    async def _embed(self, request: EmbedRequest) -> EmbedResponse:
        response = EmbedResponse(encoder=self._encoder)
        for start in range(0, len(request.texts), _SLICE):
            texts = request.texts[start : start + _SLICE]
            response.vectors.extend(await self._embed_together(texts))
        return response

    @_batched
    async def _embed_together(self, slices: list[list[str]]) -> list[list[bytes]]:
        request = EmbedRequest(texts=[text for texts in slices for text in texts])
        vectors = iter((await self._service.embed(request)).vectors)
        return [list(islice(vectors, len(texts))) for texts in slices]


def matcher(args: dict[str, str]) -> serve.Application:
    """`bundle` names a folder on every node; by default, the one that the settings name."""
    return serve.deployment(Matcher).bind(_bundle(args))


def embedder(args: dict[str, str]) -> serve.Application:
    return serve.deployment(Embedder).bind(Settings.read().encoder or _bundle(args).encoder)


def _bundle(args: dict[str, str]) -> Bundle:
    folder = args.get("bundle") or Settings.read().bundle
    return Bundle(Path(folder)) if folder else Bundle()
