import signal

import pytest

from nextpaper.errors import FailedPrecondition, InvalidArgument
from nextpaper.settings import WebSettings
from nextpaper.web.server import serving
from tests.web.helpers import EXPORT, PROXY, SECRET, found, library_ids, papers_on, through_proxy

SAVE = {"id": "jinek2012", "do": "save"}


async def test_other_sites_and_hosts_change_and_learn_nothing(ada, sample):
    for headers in [
        {"Host": "elsewhere.example"},
        {"Host": "localhost.elsewhere.example:8080"},
        {"Host": "elsewhere.example@localhost"},
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
        {"X-Forwarded-For": "192.0.2.1"},
    ]:
        assert (await ada.get("/library", headers=headers)).status_code == 403, headers
        assert (await ada.post("/feedback", data=SAVE, headers=headers)).status_code == 403
    assert "jinek2012" not in await library_ids(sample, "ada")


async def test_other_sites_may_link_but_not_post(ada):
    headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    page = await ada.get("/", headers=headers)
    assert papers_on(page)
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert page.headers["Referrer-Policy"] == "same-origin"
    assert (await ada.post("/feedback", data=SAVE, headers=headers)).status_code == 403
    assert (await ada.get("/feedback", params=SAVE, headers=headers)).status_code == 405


async def test_loopback_serves_the_local_reader_whatever_is_claimed(ada, sample):
    page = await ada.get("/library?user=leslie", headers={"X-Forwarded-User": "leslie"})
    assert papers_on(page) == await library_ids(sample, "ada")


async def test_tokens_close_the_page_until_a_reader_is_named(start, sample, monkeypatch):
    monkeypatch.setenv("NEXTPAPER_FRONTEND_TOKEN", "a-token")
    assert (await (await start(sample)).get("/")).status_code == 403
    assert papers_on(await (await start(sample, reader="me")).get("/"))


async def test_only_the_proxy_names_readers(start, sample):
    client = await start(sample, **PROXY)
    leslie = through_proxy("leslie")
    page = await client.get("/library", headers=leslie)
    assert papers_on(page) == await library_ids(sample, "leslie")
    own = through_proxy("Zoë".encode()) | {"Origin": PROXY["public_url"]}
    await client.post("/feedback", data=SAVE, headers=own)
    assert await library_ids(sample, "Zoë") == ["jinek2012"]
    for headers in [
        {},
        {"X-Forwarded-User": "leslie"},
        leslie | {"X-Nextpaper-Proxy-Secret": SECRET[:-1]},
        leslie | {"X-Forwarded-User": ""},
        leslie | {"Host": "elsewhere.example"},
        leslie | {"Origin": "http://papers.example"},
        [*leslie.items(), ("X-Forwarded-User", "ada")],
    ]:
        assert (await client.get("/library", headers=headers)).status_code == 403, headers


async def test_a_draft_is_its_owners_alone(start, sample):
    client = await start(sample, **PROXY)
    await client.post("/", files={"file": ("x.bib", EXPORT)}, headers=through_proxy("ada"))
    page = await client.get("/library?collection=Drafts", headers=through_proxy("ada"))
    link = found(r'href="(/paper.*?)"', page)[0]
    assert "unpublished draft" in (await client.get(link, headers=through_proxy("ada"))).text
    assert (await client.get(link, headers=through_proxy("leslie"))).status_code == 404


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"HOST": "0.0.0.0"}, "authenticating proxy"),
        ({"PUBLIC_URL": "https://papers.example"}, "authenticating proxy"),
        ({"ALLOWED_HOSTS": "papers.example"}, "authenticating proxy"),
        ({"PROXY_SECRET": "short"}, "16 characters"),
        ({"PROXY_SECRET": SECRET}, "PUBLIC_URL"),
        ({"PROXY_SECRET": SECRET, "PUBLIC_URL": "https://example.org/papers"}, "PUBLIC_URL"),
        ({"PORT": "eighty"}, "NEXTPAPER_WEB_PORT"),
    ],
)
def test_unsafe_settings_are_refused(monkeypatch, settings, complaint):
    for name, value in settings.items():
        monkeypatch.setenv(f"NEXTPAPER_WEB_{name}", value)
    with pytest.raises(InvalidArgument, match=complaint):
        WebSettings.read()


async def test_the_server_leaves_signals_alone_and_names_a_taken_port(start, site):
    handler = signal.getsignal(signal.SIGTERM)
    client = await start(site)
    assert (await client.get("/")).status_code == 200
    assert signal.getsignal(signal.SIGTERM) == handler
    with pytest.raises(FailedPrecondition, match="--web-port"):
        async with serving(site.recommender, client.base_url.port):
            pass
