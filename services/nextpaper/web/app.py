"""The page's addresses, and what a failure looks like."""

from collections.abc import Awaitable, Callable
from http import HTTPStatus

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from nextpaper import api, errors
from nextpaper.settings import WebSettings
from nextpaper.web import atom, feedback, library, profile, reading
from nextpaper.web.guard import ATOM_PATH, Guard
from nextpaper.web.uploads import UPLOAD_BYTES
from nextpaper.web.visit import Visit

_FORM_BYTES = 1 << 16
_STATUSES = {errors.InvalidArgument: 400, errors.NotFound: 404, errors.Unavailable: 503}


def create_app(recommender: api.Recommender, settings: WebSettings) -> ASGIApp:
    app = Starlette(
        routes=[
            _route("GET", "/", reading.feed),
            _route("POST", "/", reading.feed_after_import, UPLOAD_BYTES + _FORM_BYTES),
            _route("GET", "/search", reading.search),
            _route("GET", "/paper", reading.paper),
            _route("POST", "/feedback", feedback.give),
            _route("POST", "/file", feedback.file),
            _route("GET", "/library", library.browse),
            _route("GET", "/export", library.export),
            _route("GET", "/profile", profile.show),
            _route("POST", "/profile", profile.change),
            _route("POST", "/profile/atom", profile.change_feed),
            _route("GET", ATOM_PATH + "{reader}/{secret}", atom.show),
            Mount("/static", StaticFiles(packages=[("nextpaper.web", "static")])),
        ],
        exception_handlers=dict.fromkeys(
            [errors.NextpaperError, HTTPException, ClientDisconnect], _failure
        ),
    )
    app.router.redirect_slashes = False
    app.state.recommender, app.state.settings = recommender, settings
    return Guard(app, settings)


def _route(
    method: str, path: str, answer: Callable[[Visit], Awaitable[Response]], most: int = _FORM_BYTES
) -> Route:
    async def endpoint(request: Request) -> Response:
        async with request.form(max_files=1, max_fields=10) as form:
            return await answer(Visit.of(request, form))

    return Route(path, endpoint, methods=[method], max_body_size=most)


async def _failure(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    else:
        status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 500)
        message = str(error)
    visit = Visit.of(request, {})
    if not visit.user:  # a feed reader, who is told nothing of the site
        return PlainTextResponse(HTTPStatus(status).phrase, status)
    if visit.scripted:
        return PlainTextResponse(message, status)
    return visit.page("failure.html", status, message=message)
