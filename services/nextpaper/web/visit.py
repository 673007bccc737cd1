"""One request by a known reader: what it asks for, and the ways to answer it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse

from nextpaper import api
from nextpaper.settings import WebSettings
from nextpaper.v1 import recommender_pb2 as pb
from nextpaper.v1.paper_pb2 import CorpusStats
from nextpaper.web.presenting import address, templates

# A link to another view drops these: the step just taken, and the place in the list.
_PASSING = ("did", "to", "page", "from")


@dataclass(frozen=True)
class Visit:
    request: Request
    recommender: api.Recommender
    settings: WebSettings
    user: str
    form: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, request: Request, form: Mapping[str, Any]) -> Self:
        state = request.app.state
        return cls(request, state.recommender, state.settings, request.user or "", form)

    def __getitem__(self, name: str) -> str:
        """A text field of the form or of the query; empty if there is none."""
        value = self.form.get(name, self.request.query_params.get(name))
        return value if isinstance(value, str) else ""

    @property
    def path(self) -> str:
        return str(self.request.scope["path"])

    @property
    def origin(self) -> str:
        return self.settings.origin or f"http://{self.request.headers['host']}"

    @property
    def scripted(self) -> bool:
        """Whether our script asks, and so wants a part of a page."""
        return "x-fragment" in self.request.headers

    def here(self, **changes: str) -> str:
        """This page's address with other parameters; an empty one is dropped."""
        query = {**self.request.query_params, **dict.fromkeys(_PASSING, ""), **changes}
        return address(self.path, **query)

    @property
    def back(self) -> str:
        """Where a form on this page returns to."""
        return self["back"] or self.here(**{name: self[name] for name in ("page", "from")})

    def page(self, template: str, status: int = 200, **values: Any) -> HTMLResponse:
        return HTMLResponse(templates.get_template(template).render(values, visit=self), status)

    async def profile(self) -> pb.Profile:
        return (await self.recommender.get_profile(pb.GetProfileRequest(user_id=self.user))).profile

    async def stats(self) -> CorpusStats:
        return (await self.recommender.get_corpus_stats(pb.GetCorpusStatsRequest())).stats

    async def paper(self, name: str) -> pb.GetPaperResponse:
        request = pb.GetPaperRequest(paper_id=name, user_id=self.user)
        return await self.recommender.get_paper(request)


def see(url: str) -> RedirectResponse:
    return RedirectResponse(url, 303)
