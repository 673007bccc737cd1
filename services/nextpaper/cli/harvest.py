"""`harvest`: papers from the web, each run going on from where the last one stopped."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from typing import TYPE_CHECKING, Annotated

import typer

from nextpaper.api import Site
from nextpaper.cli.shell import Data, Json, Server, command, connect, print_json, site_options
from nextpaper.cli.tally import Tally, printable, say, summary
from nextpaper.errors import FailedPrecondition, NextpaperError, NotFound, Unavailable

if TYPE_CHECKING:
    from nextpaper.sources.harvest.place import Place
    from nextpaper.sources.harvest.web import Web

app = typer.Typer()

Since = Annotated[
    str | None,
    typer.Option(help="How far back to start: 90d, 12w, 2y or YYYY-MM-DD.", show_default="30d"),
]


@app.callback(invoke_without_command=True)
def harvest(
    context: typer.Context, as_json: Json = False, data: Data = None, server: Server = None
) -> None:
    """Add papers from the web. By itself, it catches up on every harvest that was started."""
    site_options(data, server)
    if context.invoked_subcommand is None:
        asyncio.run(_resume(as_json))


@command(app, "arxiv")
async def arxiv(
    categories: Annotated[list[str], typer.Argument(help="Such as cs.LG, hep-th or math.")],
    since: Since = None,
    as_json: Json = False,
) -> None:
    """Harvest arXiv categories."""
    await _start("arxiv", categories, since, as_json)


@command(app, "europepmc")
async def europepmc(
    query: Annotated[list[str], typer.Argument(help="In Europe PMC's search syntax.")],
    since: Since = None,
    as_json: Json = False,
) -> None:
    """Harvest what matches a query in PubMed, bioRxiv and medRxiv."""
    await _start("europepmc", [" ".join(query)], since, as_json)


@command(app, "openalex")
async def openalex(
    filter: Annotated[str, typer.Argument(help="Such as topics.id:T10181,type:article.")],
    since: Since = None,
    as_json: Json = False,
) -> None:
    """Harvest the works that match a filter. Needs NEXTPAPER_OPENALEX_API_KEY."""
    await _start("openalex", [filter], since, as_json)


@command(app, "list")
async def list_(as_json: Json = False) -> None:
    """List the standing harvests."""
    from nextpaper.sources.harvest import standing

    async with connect() as site:
        places = await standing.places(site.admin)
    for place in places:
        if as_json:
            fields = {"source", "query", "start", "caught_up"}
            print_json({"id": place.id} | place.model_dump(mode="json", include=fields))
        else:
            state = f"caught up to {place.caught_up}" if place.caught_up else "not caught up yet"
            print(f"{place.id}  {printable(str(place))}  (from {place.start}, {state})")
    if not places:
        say("There are no standing harvests.")


@command(app, "drop")
async def drop(
    names: Annotated[list[str], typer.Argument(help="Ids or queries from `harvest list`.")],
) -> None:
    """Stop harvests. Their papers stay in the corpus."""
    from nextpaper.sources.harvest import standing

    async with connect() as site:
        places = await standing.places(site.admin)
        for name in names:
            if all(name not in (place.id, place.query) for place in places):
                raise NotFound(f"no harvest is named {name!r}; see `nextpaper harvest list`")
        for place in places:
            if place.id in names or place.query in names:
                await standing.drop(site.admin, place)
                print(f"Dropped {printable(str(place))}")


async def catch_up_all(site: Site, web: "Web", places: Sequence["Place"], tally: Tally) -> None:
    """A harvest that fails does not stop the others, but fails the whole in the end."""
    from nextpaper.sources.harvest import standing
    from nextpaper.sources.sending import ToCorpus

    failures = []
    for place in places:
        sender = ToCorpus(site.admin, tally, str(place))
        sender.report_problems()
        try:
            with sender.showing():
                await standing.catch_up(site.admin, web, place, sender.send)
        except NextpaperError as error:
            failures.append(f"{place}: {error}")
    if failures:
        raise Unavailable(printable("; ".join(failures)))


async def _start(source: str, queries: Sequence[str], since: str | None, as_json: bool) -> None:
    from nextpaper.sources.dates import day_back
    from nextpaper.sources.harvest import standing

    day = None if since is None else day_back(since)
    async with connect() as site:
        places = [await standing.place_for(site.admin, source, query, day) for query in queries]
        await _run(site, places, as_json)


async def _resume(as_json: bool) -> None:
    from nextpaper.sources.harvest import standing

    async with connect() as site:
        if not (places := await standing.places(site.admin)):
            raise FailedPrecondition("no harvest yet; start one, as in `harvest arxiv cs.LG`")
        await _run(site, places, as_json)


async def _run(site: Site, places: Sequence["Place"], as_json: bool) -> None:
    from nextpaper.settings import HarvestSettings
    from nextpaper.sources.harvest.web import Web

    async with aclosing(Web(HarvestSettings.read(), say)) as web:
        with summary(as_json) as tally:
            await catch_up_all(site, web, places, tally)
