"""The contract that both stores keep, and then what is particular to Elasticsearch."""

import asyncio
import random
import ssl
import time
from contextlib import AsyncExitStack

import pytest
import trustme
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from nextpaper import limits
from nextpaper.corpus.records import terms
from nextpaper.errors import FailedPrecondition, Unavailable
from nextpaper.rpc import deadlines
from nextpaper.settings import Settings
from nextpaper.store import keywords, protocols, sqlite
from nextpaper.store.elastic import ElasticStore, feed
from nextpaper.store.elastic.server import connect
from nextpaper.store.protocols import RECORDS_PER_KEY, everything, follow, overwrite
from nextpaper.store.sqlite import SqliteStore
from nextpaper.v1.paper_pb2 import Filter, Paper
from nextpaper.v1.stored_pb2 import Bookmark, Reader, Record
from nextpaper_model.tfidf import term_id
from tests.cluster.support import drop_indexes, fresh_prefix, search_server

ODD_IDS = ["..", "a/b?c#d", "_all", " x ", "X", "x", "é", "e\u0301", "語" * 170, '"\\', "%2F", "0"]
ONLY_ELASTIC = pytest.mark.parametrize("kind", [pytest.param("elastic", marks=pytest.mark.cluster)])


@pytest.fixture(scope="module")
def server():
    with search_server() as settings:
        yield settings


@pytest.fixture(params=["sqlite", pytest.param("elastic", marks=pytest.mark.cluster)])
def kind(request):
    return request.param


@pytest.fixture
def settings(kind, request, tmp_path):
    found = request.getfixturevalue("server") if kind == "elastic" else {}
    return Settings(data=tmp_path, prefix=fresh_prefix(), shards=2, **found)


@pytest.fixture
async def replica(settings):
    """Opens the same store again, as another process would."""

    def open_store():
        store = ElasticStore(settings) if settings.elasticsearch else SqliteStore(settings.data)
        stack.push_async_callback(store.close)
        return store

    async with AsyncExitStack() as stack:
        if settings.elasticsearch:
            stack.push_async_callback(drop_indexes, settings)
        yield open_store


@pytest.fixture
def store(replica):
    return replica()


def record(id, title="A paper", keys=(), arrived=1_700_000_000, **fields):
    paper = Paper(id=id, title=title, **fields)
    made = Record(id=id, paper=paper, keys=keys, terms=terms(paper))
    made.arrived.seconds = arrived
    return made


class Follower:
    def __init__(self, documents):
        self.documents, self.cursor, self.state, self.deliveries = documents, "", {}, 0

    async def catch_up(self):
        async for page in follow(self.documents.changes, self.cursor):
            self.state |= {document.id: document for document in page.documents}
            for id in page.removed:
                self.state.pop(id, None)
            self.cursor = page.cursor
            self.deliveries += len(page.documents) + len(page.removed)
        return self.state

    async def reaches(self, state):
        async with asyncio.timeout(60):
            while await self.catch_up() != state:
                await asyncio.sleep(0.1)
        return True


async def test_an_empty_store_has_nothing(store):
    assert await store.papers.get(["a", "", "x" * 5000]) == await store.papers.get([]) == {}
    assert await store.readers.revision("a") == ""
    assert await store.papers.put([]) == await store.papers.find([1]) == []
    assert await store.papers.find([]) == await store.papers.search({1: 1.0}, Filter(), 5) == []
    await store.readers.remove(["a"])
    page = await store.readers.changes("")
    assert (page.documents, page.removed, page.more) == ([], [], False)


async def test_any_id_comes_back_as_it_was_written(store, replica):
    records = [record(id, "Quasar") for id in ODD_IDS]
    assert await store.papers.put(records) == []
    other = replica()
    assert await other.papers.get(ODD_IDS) == {r.id: r for r in records}
    assert await everything(other.papers) == {r.id: r for r in records}
    assert set(await other.papers.search({term_id("quasar"): 1}, Filter(), 50)) == set(ODD_IDS)


async def test_put_writes_only_those_whose_revision_is_current(store):
    await store.bookmarks.put([Bookmark(id=id, place="first") for id in "abc"])
    a, b, c = map((await store.bookmarks.get("abc")).get, "abc")
    await overwrite(store.bookmarks, [Bookmark(id="b", place="theirs")])
    await store.bookmarks.remove(["c"])
    a.place = b.place = "ours"
    others = [Bookmark(id="d", revision="7"), Bookmark(id="e", place="new")]
    stale = await store.bookmarks.put([a, b, c, *others])
    assert sorted(bookmark.id for bookmark in stale) == ["b", "c", "d"]
    assert len(await store.bookmarks.put([Bookmark(id="a", place="blind")])) == 1
    places = {id: b.place for id, b in (await everything(store.bookmarks)).items()}
    assert places == {"a": "ours", "b": "theirs", "e": "new"}
    assert await store.bookmarks.revision("a") == a.revision


async def test_no_revision_is_used_twice(store):
    revisions = []
    for _ in range(3):
        reader = Reader(id="a")
        assert await store.readers.put([reader]) == []
        revisions.append(reader.revision)
        await store.readers.remove(["a"])
        assert await store.readers.revision("a") == ""
        assert await store.readers.get(["a"]) == {}
    assert len(set(revisions) - {""}) == 3


async def test_racing_replicas_lose_no_update(replica):
    async def add(store, word):
        while True:
            reader = (await store.readers.get(["a"])).get("a") or Reader(id="a")
            reader.muted_words.append(word)
            if not await store.readers.put([reader]):
                return

    stores, words = [replica() for _ in range(3)], list("abcdefghi")
    await asyncio.gather(*map(add, stores * 3, words))
    assert sorted((await stores[0].readers.get(["a"]))["a"].muted_words) == words


async def test_the_largest_reader_fits(store):
    reader, noise = Reader(id="a"), random.Random(0)
    for _ in range((limits.LIBRARY_BYTES >> 20) - 1):
        reader.entries.add().own.vector = noise.randbytes(1 << 18).hex().encode() * 2
    await store.readers.put([reader, Reader(id="b")])
    assert (await everything(store.readers))["a"] == reader


async def test_changes_come_in_pages_and_show_own_writes_at_once(store):
    follower, bookmarks = Follower(store.bookmarks), [Bookmark(id=str(n)) for n in range(2300)]
    assert await follower.catch_up() == {}
    await store.bookmarks.put(bookmarks)
    assert (await store.bookmarks.changes("")).more
    assert await follower.catch_up() == {bookmark.id: bookmark for bookmark in bookmarks}
    await asyncio.sleep(feed.QUIET_SECONDS)
    await follower.catch_up()
    assert follower.deliveries == len(bookmarks)
    await store.bookmarks.remove(["7"])
    assert "7" not in await follower.catch_up()


async def test_a_follower_ends_where_racing_writers_did(replica):
    async def write(store, seed):
        chance = random.Random(seed)
        for step in range(12):
            ids = chance.sample("abcdefghijkl", 3)
            await overwrite(store.bookmarks, [Bookmark(id=id, place=str(step)) for id in ids[1:]])
            await store.bookmarks.remove(ids[:1])

    follower = Follower(replica().bookmarks)
    writing = asyncio.gather(*(write(replica(), seed) for seed in range(3)))
    while not writing.done():
        await follower.catch_up()
        await asyncio.sleep(0.02)
    await writing
    follower.documents = replica().bookmarks  # A cursor is good in any process.
    assert await follower.reaches(await replica().bookmarks.get("abcdefghijkl"))


async def test_find_sees_every_put_and_bounds_each_key(store, replica):
    common, rare = -(2**63), 2**63 - 1
    crowd = [record(f"crowd {n}", keys=[common]) for n in range(3 * RECORDS_PER_KEY)]
    one = record("one", keys=[rare])
    await store.papers.put([*crowd, one, record("near", keys=[rare - 1])])
    other = replica()
    found = await other.papers.find([common, *range(5000), rare])
    assert len(found) == RECORDS_PER_KEY + 1
    assert one in found
    one.keys[:] = [5]
    await store.papers.put([one])
    assert (await other.papers.find([rare]), await other.papers.find([5])) == ([], [one])
    await store.papers.remove(["one"])
    assert await other.papers.find([5]) == []


@pytest.mark.parametrize("kind", ["sqlite"])
async def test_old_and_new_keys_are_found_and_forgotten_alike(store, monkeypatch):
    monkeypatch.setattr(sqlite, "_MOST_NEW_KEYS", 0)
    old, new = record("old", keys=[1, 2]), record("new", keys=[1])
    await store.papers.put([old])
    await store.papers.index_writes()
    await store.papers.put([new])
    assert {found.id for found in await store.papers.find([1, 2])} == {"old", "new"}

    old.keys[:] = [2, 3]
    await store.papers.put([old])
    await store.papers.index_writes()

    assert [await store.papers.find([key]) for key in (1, 2, 3)] == [[new], [old], [old]]


@pytest.mark.parametrize("delay", [0, 0.01, 60])
async def test_a_closed_store_has_indexed_all_its_writes(tmp_path, monkeypatch, delay):
    monkeypatch.setattr(sqlite, "_UNINDEXED_WRITES", 3)
    monkeypatch.setattr(keywords, "_GATHER_SECONDS", delay)
    writer = SqliteStore(tmp_path)
    for number in range(40):
        await writer.papers.put([record(str(number), "Quasar")])
    await writer.close()

    monkeypatch.setattr(keywords, "_write", None)  # so that nothing more can be indexed
    reader = SqliteStore(tmp_path)
    assert len(await reader.papers.search({term_id("quasar"): 1}, Filter(), 50)) == 40
    await reader.close()


async def test_search_weighs_terms_and_filters_before_it_cuts(store):
    late = {"published": "2024-05-02", "arrived": 1_800_000_000, "tags": ["Astro-PH"]}
    await store.papers.put(
        [
            *(record(f"old {n}", "Quasar quasar", published="1969-01-01") for n in range(30)),
            record("late", "A quasar among many other unrelated things", **late),
            record("rare", "Pulsar pulsar"),
            record("other", "Enzymes", **late),
        ]
    )
    quasar, pulsar = term_id("quasar"), term_id("pulsar")
    assert await store.papers.search({quasar: 1, pulsar: 1}, Filter(), 1) == ["rare"]
    assert "rare" not in await store.papers.search({quasar: 1000, pulsar: 1}, Filter(), 20)
    day = 1_714_608_000
    for narrow in (
        Filter(published_since={"seconds": day}),
        Filter(arrived_after={"seconds": 1_700_000_000}),
        Filter(tags=["nothing", "astro-ph"]),
    ):
        assert await store.papers.search({quasar: 1}, narrow, 2) == ["late"]
    too_late = Filter(published_since={"seconds": day + 86_400})
    assert await store.papers.search({quasar: 1}, too_late, 2) == []
    assert await store.papers.search({}, Filter(), 2) == []
    await store.papers.remove(["rare"])
    assert await store.papers.search({pulsar: 1}, Filter(), 2) == []


async def test_a_newer_format_is_refused(store, replica, monkeypatch):
    await store.readers.put([Reader(id="a")])
    monkeypatch.setattr(protocols, "FORMAT_VERSION", 0)
    with pytest.raises(FailedPrecondition, match="upgrade nextpaper"):
        await replica().readers.get(["a"])


@ONLY_ELASTIC
async def test_a_write_that_becomes_visible_late_is_not_missed(store, settings):
    follower = Follower(store.bookmarks)
    await store.bookmarks.put([Bookmark(id="punctual")])
    await follower.catch_up()
    earlier = [{"set": {"field": "written", "value": int(time.time() - 20) * 1000}}]
    async with connect(settings) as client:
        await client.ingest.put_pipeline(id=f"{settings.prefix}-stamp", processors=earlier)
    await store.bookmarks.put([Bookmark(id="late")])
    assert set(await follower.catch_up()) == {"punctual", "late"}
    assert follower.deliveries == 2


@ONLY_ELASTIC
async def test_a_cursor_forgets_what_has_settled(store, monkeypatch):
    monkeypatch.setattr(feed, "OVERLAP_SECONDS", 1)
    follower = Follower(store.bookmarks)
    await store.bookmarks.put([Bookmark(id="a")])
    async with asyncio.timeout(30):
        while await follower.catch_up() and '"delivered":{}' not in follower.cursor:
            await asyncio.sleep(0.2)
    await store.bookmarks.put([Bookmark(id="b")])
    assert set(await follower.catch_up()) == {"a", "b"}
    assert follower.deliveries == 2


@ONLY_ELASTIC
async def test_a_deleted_index_is_not_made_again_by_a_write(store, replica, settings):
    first, second = Reader(id="a"), Reader(id="a")
    await store.readers.put([first])
    await drop_indexes(settings)
    with pytest.raises(Unavailable):
        await store.readers.put([first])
    await replica().readers.put([second])
    assert second.revision != first.revision


@ONLY_ELASTIC
async def test_a_removed_readers_bytes_leave_the_index(store, settings):
    await store.readers.put([Reader(id=str(n), user_id="secret") for n in range(50)])
    await store.readers.remove(["7"])
    async with connect(settings) as client, asyncio.timeout(150):
        # The server keeps earlier versions until it knows that no replica needs them.
        while True:
            await store.expunge_removed_readers()
            stats = await client.indices.stats(index=f"{settings.prefix}-readers", metric="docs")
            if not stats["_all"]["total"]["docs"]["deleted"]:
                break
            await asyncio.sleep(2)
    assert len(await everything(store.readers)) == 49


async def test_a_server_that_hangs_or_is_away_is_unavailable():
    held = []
    listener = await asyncio.start_server(lambda _, writer: held.append(writer), "127.0.0.1", 0)
    port = listener.sockets[0].getsockname()[1]
    store = ElasticStore(Settings(elasticsearch=f"http://ada:sesame@127.0.0.1:{port}"))
    with deadlines.within(0.2), pytest.raises(Unavailable, match="in time"):
        await store.readers.revision("a")
    for opened in listener, *held:
        opened.close()
    with pytest.raises(Unavailable, match="cannot reach") as raised:
        await store.papers.changes("")
    assert "sesame" not in str(raised.value)
    await store.close()


@pytest.mark.parametrize(
    ("credentials", "header"),
    [
        ({"elasticsearch_api_key": "a2V5"}, "ApiKey a2V5"),
        ({"elasticsearch_user": "ada", "elasticsearch_password": "pw"}, "Basic YWRhOnB3"),
    ],
)
async def test_credentials_go_only_to_a_trusted_server(credentials, header, tmp_path):
    async def refuse(request):
        seen.append(request.headers["authorization"])
        return web.json_response({"error": "unknown user"}, status=401)

    seen, authority, tls = [], trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    listener = RawTestServer(refuse)
    await listener.start_server(ssl=tls)
    for trusted, error in (None, Unavailable), (tmp_path / "ca.pem", FailedPrecondition):
        url = f"https://127.0.0.1:{listener.port}"
        store = ElasticStore(
            Settings(elasticsearch=url, elasticsearch_authority=trusted, **credentials)
        )
        with pytest.raises(error):
            await store.readers.revision("a")
        await store.close()
        assert set(seen) == ({header} if trusted else set())
    await listener.close()
