import asyncio
from datetime import UTC, date, datetime, timedelta

import pytest

from nextpaper.errors import InvalidArgument, NotFound, Unavailable
from nextpaper.gateway import profiles
from nextpaper.paging import pages
from nextpaper.rpc import deadlines
from nextpaper.v1 import recommender_pb2 as pb
from nextpaper.v1.paper_pb2 import Filter, Paper
from nextpaper_model.text import words
from tests.calls import (
    PAPERS,
    give,
    ids,
    import_papers,
    ingest,
    library,
    recommend,
    tagged,
    variant,
)

Values = pb.UpdateProfileRequest.Values


async def update_profile(site, user, **lists):
    lists = {name: Values(values=values) for name, values in lists.items()}
    request = pb.UpdateProfileRequest(user_id=user, **lists)
    return (await site.recommender.update_profile(request)).profile


@pytest.mark.parametrize(("user", "field"), [("ada", "machine learning"), ("rosalind", "biology")])
async def test_results_are_new_to_the_reader_in_their_field_and_explained(sample, user, field):
    reply = await recommend(sample, user)
    saved = {entry.paper.id for entry in await library(sample, user)}

    assert reply.personal
    assert not reply.degraded
    assert not reply.notice
    assert len(set(ids(reply)) - saved) == 10
    assert all(field in result.paper.tags for result in reply.results)
    scores = [result.score for result in reply.results]
    assert scores == sorted(scores, reverse=True)
    for result in reply.results:
        text = words(f"{result.paper.title} {result.paper.abstract}")
        assert result.because[0].paper_id in saved
        assert set(result.because[0].words) <= set(text)
    assert all(result.because[0].words for result in reply.results[:5])


async def test_a_minor_interest_is_named_and_gets_a_place_in_the_first_ten(sample):
    await give(sample, "two", *tagged("machine learning")[:12], *tagged("astrophysics")[:3])

    reply = await recommend(sample, "two")
    profile = await update_profile(sample, "two")

    minor = [result for result in reply.results if "astrophysics" in result.paper.tags]
    major = [result for result in reply.results if "machine learning" in result.paper.tags]
    assert 1 <= len(minor) < len(major)
    assert minor[0].interest in {i.name for i in profile.interests} - {r.interest for r in major}
    only = await recommend(sample, "two", interest=minor[0].interest, page_size=5)
    assert all("astrophysics" in result.paper.tags for result in only.results)

    await update_profile(sample, "two", muted_interests=[minor[0].interest])
    assert not set(ids(await recommend(sample, "two"))) & set(tagged("astrophysics"))
    await update_profile(sample, "two", muted_interests=[])
    assert ids(await recommend(sample, "two")) == ids(reply)


async def test_a_library_too_large_to_profile_whole_is_still_known_counted_and_muted(
    sample, monkeypatch
):
    monkeypatch.setattr(profiles, "_PROFILED", 12)
    monkeypatch.setattr(profiles, "_LATEST", 1)
    language, genes = tagged("language models")[:12], tagged("crispr")[:5]
    await give(sample, "wide", *language, *genes)

    assert not {*language, *genes} & set(ids(await recommend(sample, "wide", page_size=200)))
    major, minor = (await update_profile(sample, "wide")).interests
    assert (major.papers, minor.papers) == (12, 5)
    await update_profile(sample, "wide", muted_interests=[minor.name])
    results = (await recommend(sample, "wide")).results
    assert {because.paper_id for result in results for because in result.because} <= set(language)


async def test_an_interest_is_named_by_whole_phrases(sample):
    settings = ("robots", "games", "traffic")
    await import_papers(
        sample, "me", *(Paper(title=f"Inverse reinforcement learning in {s}") for s in settings)
    )

    (interest,) = (await update_profile(sample, "me")).interests

    assert interest.name == "inverse reinforcement learning"


async def test_a_collection_is_recommended_for_alone(sample):
    await give(sample, "ada", *tagged("medicine")[:4], collection="health")

    reply = await recommend(sample, "ada", collection="health", page_size=5)

    assert set(ids(reply)) <= set(tagged("medicine")[4:])
    with pytest.raises(NotFound, match="no collection"):
        await recommend(sample, "ada", collection="wealth")


async def test_recent_saves_count_more(sample):
    old = {"added": datetime(2015, 1, 1, tzinfo=UTC)}
    fields = [[Paper(id=id) for id in tagged(tag)[:5]] for tag in ("medicine", "astrophysics")]
    shares = []
    for user, (earlier, later) in ("a", fields), ("b", fields[::-1]):
        await import_papers(sample, user, *earlier, **old)
        await import_papers(sample, user, *later)
        shares.append(len(set(ids(await recommend(sample, user))) & set(tagged("astrophysics"))))
    assert shares[0] > shares[1]


async def test_feedback_shows_at_once_and_can_be_undone(sample):
    before = ids(await recommend(sample, "ada"))
    for state in pb.STATE_SAVED, pb.STATE_DISMISSED:
        await give(sample, "ada", before[0], state=state)
        assert before[0] not in ids(await recommend(sample, "ada", page_size=200))
    await give(sample, "ada", before[0], state=pb.STATE_FORGOTTEN)
    assert ids(await recommend(sample, "ada")) == before


async def test_the_cache_does_not_grow_with_saves(sample, sample_parts):
    sizes = set()
    for _ in range(3):
        await give(sample, "ada", ids(await recommend(sample, "ada"))[0])
        sizes.add(len(sample_parts.cache._entries))

    assert sizes == {2}


async def test_dismissing_pushes_like_papers_down(sample):
    await give(sample, "r", "lander2001", "jinek2012")
    before = ids(await recommend(sample, "r", page_size=200))

    await give(sample, "r", "cong2013", "qi2013", state=pb.STATE_DISMISSED)

    before = [id for id in before if id not in ("cong2013", "qi2013")]
    after = ids(await recommend(sample, "r", page_size=200))
    assert after.index("mali2013") > before.index("mali2013")


async def test_followed_tags_lift_and_muted_words_hide(sample):
    before = ids(await recommend(sample, "ada", page_size=200))
    last = max(set(before) & set(tagged("machine learning")), key=before.index)

    await ingest(sample, variant(last, tags=["Rare Tag"]))
    await update_profile(sample, "ada", followed_tags=["rare tag"])
    reply = await recommend(sample, "ada", page_size=200)
    assert ids(reply).index(last) < before.index(last)
    assert reply.results[ids(reply).index(last)].followed_tags == ["rare tag"]

    await update_profile(sample, "ada", muted_words=["Language Models"])
    left = (await recommend(sample, "ada", page_size=200)).results
    assert len(left) > 100
    assert not any("language model" in result.paper.title.lower() for result in left)


async def test_a_filter_applies_inside_retrieval(sample):
    today = date.today()
    await ingest(
        sample,
        Paper(id="far", title="Grazing habits of alpine goats", published=today.isoformat()),
        Paper(id="dateless", title="Tides of the Baltic", year=today.year),
        Paper(id="old", title="Scaling language models", published=str(today - timedelta(30))),
    )
    since = Filter(published_since=datetime.now(UTC) - timedelta(7))

    assert set(ids(await recommend(sample, "ada", filter=since))) == {"far", "dateless"}
    medicine = await recommend(sample, "ada", filter=Filter(tags=["MEDICINE"]), page_size=200)
    assert set(ids(medicine)) == set(tagged("medicine"))


async def test_paging_never_repeats_or_skips_even_with_saves_between_pages(sample):
    seen = []
    request = pb.RecommendRequest(user_id="ada", page_size=25)
    async for page in pages(sample.recommender.recommend, request):
        seen += ids(page)
        await give(sample, "ada", seen[-1])

    assert len(seen) == len(set(seen)) > 150


async def test_a_page_token_serves_only_its_own_request(sample):
    token = (await recommend(sample, "ada")).next_page_token
    for user, wrong in ("rosalind", token), ("ada", "é"), ("ada", token[:-8]):
        with pytest.raises(InvalidArgument, match="page_token"):
            await recommend(sample, user, page_token=wrong)
    with pytest.raises(InvalidArgument, match="page_size"):
        await recommend(sample, "ada", page_size=-1)


async def test_an_unknown_reader_gets_recent_papers_and_is_told_why(sample):
    await ingest(sample, Paper(title="Nobody knows when this was written"))

    reply = await recommend(sample, "'; DROP TABLE readers; -- \u202e😀")

    assert not reply.personal
    assert "recent papers" in reply.notice
    assert reply.results[0].paper.year == max(paper.year for paper in PAPERS.values())


@pytest.mark.parametrize("size", [0, 1, 2, 3])
async def test_tiny_corpora_behave(site, size):
    papers = [PAPERS[id] for id in ("lander2001", "venter2001", "lamport1978")][:size]
    await ingest(site, *papers)
    await import_papers(site, "me", variant("nurk2022", id=""))

    reply = await recommend(site, "me")

    assert len(reply.results) == size
    assert all(0 < result.score < 1 for result in reply.results)
    assert ("corpus is empty" in reply.notice) == (size == 0)
    assert size < 3 or ids(reply)[-1] == "lamport1978"


async def test_a_reader_far_from_the_corpus_is_told(site):
    await ingest(site, *(PAPERS[id] for id in tagged("computer systems")))
    await import_papers(site, "me", *(PAPERS[id] for id in tagged("medicine")[:5]))

    assert "little near your library" in (await recommend(site, "me")).notice


async def test_a_retracted_work_is_not_recommended_in_any_version(sample):
    first = ids(await recommend(sample, "ada"))[0]

    await ingest(sample, variant(first, id="copy", retracted=True))

    assert not {first, "copy"} & set(ids(await recommend(sample, "ada", page_size=200)))


@pytest.mark.parametrize("fault", ["down", "slow"])
async def test_without_the_matcher_the_base_order_is_returned_and_not_cached(
    sample_parts, sample, monkeypatch, fault
):
    async def fail(request):
        await asyncio.sleep(60 if fault == "slow" else 0)
        raise Unavailable("down")

    with monkeypatch.context() as patch, deadlines.within(0.2):
        patch.setattr(sample_parts.matcher, "match", fail)
        degraded = await recommend(sample, "ada")
    whole = await recommend(sample, "ada")

    assert degraded.degraded == ["matcher"]
    assert degraded.results[0].because[0].words
    assert not whole.degraded
    assert [r.score for r in whole.results] != [r.score for r in degraded.results]


async def test_other_readers_count_only_on_a_site_of_twenty(sample):
    await give(sample, "me", "lander2001", "venter2001")
    alone = ids(await recommend(sample, "me", page_size=200)).index("lamport1978")
    places = []
    for number in range(16):
        await give(sample, f"peer {number}", "lander2001", "venter2001", "lamport1978")
        # Another page size is another request, so none of these comes from the cache.
        places.append(
            ids(await recommend(sample, "me", page_size=199 - number)).index("lamport1978")
        )

    assert places[:15] == [alone] * 15
    assert places[15] < alone


async def test_a_digest_covers_new_arrivals_once(sample):
    async def send_digest():
        digest = await sample.recommender.get_digest(pb.GetDigestRequest(user_id="ada"))
        sent = pb.RecordDigestRequest(
            user_id="ada", paper_ids=ids(digest), covers_until=digest.covers_until
        )
        await sample.recommender.record_digest(sent)
        return ids(digest)

    first = await send_digest()
    assert len(first) == 10
    assert await send_digest() == []
    late = Paper(id="late", title="Statistical models of language", year=1990)
    await ingest(sample, late, variant(first[0], id="second version"))
    assert await send_digest() == ["late"]
