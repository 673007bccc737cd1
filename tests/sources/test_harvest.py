import json
import threading
from contextlib import aclosing
from datetime import date, timedelta

import pytest

from nextpaper.cli.harvest import catch_up_all
from nextpaper.cli.tally import Tally
from nextpaper.errors import InvalidArgument, NotFound, Unavailable
from nextpaper.settings import HarvestSettings
from nextpaper.sources.harvest import arxiv, standing
from nextpaper.sources.harvest.place import Place
from nextpaper.sources.harvest.web import Web
from nextpaper.v1.admin_pb2 import ListBookmarksRequest
from nextpaper.v1.recommender_pb2 import GetPaperRequest, RecommendRequest
from tests.conftest import run_nextpaper
from tests.sources.services import KEY, Services

QUERIES = {"arxiv": "cs.LG", "europepmc": "seagrass OR tides", "openalex": "topics.id:T1"}
FIRST_IDS = {"arxiv": "2403.99990", "europepmc": "pmid:90000000", "openalex": "openalex:W0"}
DOWN = [(500, {}, "")] * 5
each_source = pytest.mark.parametrize("source", QUERIES)


@pytest.fixture
def services():
    with Services() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def waits():
    return []


@pytest.fixture
def harvest(site, services, waits):
    """Starts a harvest of a source, or with no source catches up on all; gives the counts."""

    async def sleep(seconds):
        waits.append(seconds)

    async def harvest(source=None, query=None, since=None, key=KEY):
        urls = {f"{name}_url": services.url(name) for name in QUERIES}
        if source:
            places = [await standing.place_for(site.admin, source, query or QUERIES[source], since)]
        else:
            places = await standing.places(site.admin)
        async with aclosing(
            Web(HarvestSettings(**urls, openalex_api_key=key), print, sleep)
        ) as web:
            await catch_up_all(site, web, places, tally := Tally())
        return tally.counts

    return harvest


async def recommended(site):
    reply = await site.recommender.recommend(RecommendRequest(user_id="new"))
    return sorted(result.paper.title for result in reply.results)


@each_source
async def test_a_first_run_reads_every_page_of_the_last_month(site, services, harvest, source):
    services.add(5)
    services.add(1, days_ago=40)
    assert await harvest(source) == {"new": 5}
    paper = (await site.recommender.get_paper(GetPaperRequest(paper_id=FIRST_IDS[source]))).paper
    assert (paper.title, paper.abstract) == ("On tides", "All about tides.")
    assert paper.published == str(services.works[0].indexed)


@each_source
async def test_a_bare_run_catches_up_however_late_with_retractions(site, services, harvest, source):
    services.add(3, days_ago=20)
    await harvest(source)
    services.today += timedelta(400)
    services.add(2, days_ago=395)
    assert (await harvest())["new"] == 2
    services.today += timedelta(10)
    for work in services.works[:2]:
        work.retracted, work.changed = True, services.today
    assert await harvest() == {"updated": 2}
    assert await recommended(site) == ["On enzymes", "On glaciers", "On sonnets"]


@each_source
async def test_a_failed_run_goes_on_from_its_last_page(services, harvest, source):
    services.add(5)
    services.fail(1, *DOWN)
    with pytest.raises(Unavailable, match="HTTP 500"):
        await harvest(source)
    assert await harvest() == {"new": 3}


@each_source
async def test_an_expired_cursor_starts_the_pass_again(services, harvest, source):
    services.add(5)
    services.fail(1, *DOWN)
    with pytest.raises(Unavailable):
        await harvest(source)
    services.epoch += 1
    assert await harvest() == {"unchanged": 2, "new": 3}


@each_source
async def test_the_place_waits_for_the_store(site, services, harvest, source, monkeypatch):
    async def refuse(request):
        raise Unavailable("the store is down")

    services.add(3)
    with monkeypatch.context() as patch, pytest.raises(Unavailable, match="store is down"):
        patch.setattr(site.admin, "ingest_papers", refuse)
        await harvest(source)
    assert await harvest() == {"new": 3}


@each_source
async def test_passing_faults_are_waited_out(services, harvest, waits, source):
    services.add(3)
    later = f"{services.today:%a, %d %b %Y} 09:02:00 GMT"
    busy = [(503, {"Retry-After": "40"}, ""), (429, {"Retry-After": later}, "")]
    services.fail(1, *busy, None, (200, {}, "Rate exceeded."))
    assert await harvest(source) == {"new": 3}
    assert waits[2:6] == [40, 120, 18, 54]


@each_source
async def test_nothing_new_is_no_failure(site, services, harvest, source):
    assert not await harvest(source)
    (place,) = await standing.places(site.admin)
    assert place.caught_up == services.today


async def test_an_empty_page_with_a_token_is_not_the_end(services, harvest):
    services.add(3)
    token = f"<resumptionToken>{services.today - timedelta(30)}|0:0</resumptionToken>"
    services.fail(0, (200, {}, f"<OAI-PMH><ListRecords>{token}</ListRecords></OAI-PMH>"))
    assert await harvest("arxiv") == {"new": 3}


async def test_an_empty_page_short_of_the_count_is_not_the_end(services, harvest):
    services.add(5)
    empty = {"meta": {"count": 5, "next_cursor": None}, "results": []}
    services.fail(1, (200, {}, json.dumps(empty)))
    assert (await harvest("openalex"))["new"] == 5


async def test_arxiv_is_paced_and_its_deletions_are_applied(site, services, harvest, waits):
    services.add(5)
    await harvest("arxiv")
    assert len(waits) == len(services.requests) == 3 and all(0 < wait <= 3 for wait in waits[1:])
    services.works[0].deleted = True
    assert (await harvest())["removed"] == 1
    with pytest.raises(NotFound):
        await site.recommender.get_paper(GetPaperRequest(paper_id="2403.99990"))


async def test_a_spent_budget_ends_that_harvest_but_not_the_others(services, harvest):
    for source in "europepmc", "openalex":
        await harvest(source)
    services.add(1, days_ago=0)
    services.fail(0, (429, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "7200"}, ""))
    with pytest.raises(Unavailable, match=r"^europepmc [^;]*; try again in 120 minutes$"):
        await harvest()
    assert "api_key" in services.requests[-1]


async def test_the_key_is_in_no_message_or_bookmark(site, services, harvest):
    with pytest.raises(Unavailable, match="NEXTPAPER_OPENALEX_API_KEY"):
        await harvest("openalex", key="")
    with pytest.raises(Unavailable, match="HTTP 401") as refusal:
        await harvest("openalex", key="wrong-key")
    assert "wrong-key" not in str(refusal.value)
    await harvest("openalex")
    assert KEY not in str(await site.admin.list_bookmarks(ListBookmarksRequest()))


async def test_a_refused_query_does_not_become_standing(site, harvest):
    with pytest.raises(Unavailable, match="Set does not exist"):
        await harvest("arxiv", "cs.XX")
    with pytest.raises(InvalidArgument, match="not an arXiv category"):
        await harvest("arxiv", "machine learning")
    assert await standing.places(site.admin) == []


async def test_since_reaches_back_but_never_skips_ahead(site, services, harvest):
    services.add(1, days_ago=50)
    await harvest("arxiv")
    assert await harvest("arxiv", "CS.lg", since=services.today - timedelta(60)) == {"new": 1}
    await harvest("arxiv", since=services.today - timedelta(7))
    (place,) = await standing.places(site.admin)
    assert place.start == services.today - timedelta(60)


@pytest.mark.parametrize(
    ("category", "name"),
    [
        ("cs", "cs"),
        ("cs.LG", "cs:cs:LG"),
        ("hep-th", "physics:hep-th"),
        ("cond-mat.stat-mech", "physics:cond-mat:stat-mech"),
        ("physics", "physics"),
        ("physics.optics", "physics:physics:optics"),
    ],
)
def test_arxiv_categories_become_sets(category, name):
    place = Place(source="arxiv", query=arxiv.query(category), start=date(2024, 1, 1))
    assert arxiv.listings(place)[0]["set"] == name


def test_the_commands(services, tmp_path):
    def run(*arguments, check=True):
        url = services.url("arxiv")
        return run_nextpaper(tmp_path, "harvest", *arguments, check=check, NEXTPAPER_ARXIV_URL=url)

    services.add(1)
    services.fail(0, (403, {}, "Go away"))
    refused = run("arxiv", "cs.LG", "--since", "2w", check=False)
    assert (refused.returncode, refused.stderr) == (
        1,
        "nextpaper: arxiv cs.LG: HTTP 403: Go away\n",
    )
    assert json.loads(run("--json").stdout)["new"] == 1
    assert json.loads(run("list", "--json").stdout)["caught_up"] == str(services.today)
    run("drop", "cs.LG")
    assert "no harvest yet" in run(check=False).stderr
