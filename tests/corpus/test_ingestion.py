import asyncio
import shutil
from random import Random

import numpy as np
import pytest

from nextpaper.corpus import candidates, index
from nextpaper.errors import InvalidArgument, NotFound, Unavailable
from nextpaper.inference.embedder import encoder_folder
from nextpaper.settings import Settings
from nextpaper.v1 import admin_pb2 as admin
from nextpaper.v1.paper_pb2 import Paper
from nextpaper.v1.recommender_pb2 import STATE_DISMISSED, GetCorpusStatsRequest
from nextpaper.wiring import Parts
from tests.calls import (
    PAPERS,
    duplicates,
    get_paper,
    give,
    ids,
    import_papers,
    ingest,
    recommend,
    search,
    variant,
)


async def stats(site):
    return (await site.recommender.get_corpus_stats(GetCorpusStatsRequest())).stats


async def down(request):
    raise Unavailable("down")


async def test_each_record_gets_its_outcome(site):
    paper = PAPERS["jinek2012"]
    bad = [Paper(id="untitled"), Paper(title="T", published="May"), Paper(title="x" * 2**21)]
    assert await ingest(site, paper, *bad) == ["new", "skipped", "skipped", "skipped"]

    assert await ingest(
        site,
        paper,
        Paper(id=paper.id, title=paper.title, pages="816-821"),
        Paper(id=paper.id, title="Notes on medieval bells"),
        variant(paper.id, id="copy"),
    ) == ["unchanged", "updated", "skipped", "duplicate"]

    stored = await get_paper(site, paper.id)
    assert (stored.title, stored.abstract, stored.pages) == (paper.title, paper.abstract, "816-821")


async def test_what_is_stored_is_not_embedded_again(sample, sample_parts, monkeypatch):
    monkeypatch.setattr(sample_parts.embedder, "embed", None)

    assert set(await ingest(sample, *PAPERS.values())) == {"unchanged"}


@pytest.mark.parametrize("seed", range(4))
async def test_any_order_batching_and_repetition_gives_the_same_corpus(site, seed):
    rng = Random(seed)
    originals = rng.sample(sorted(PAPERS), 12)
    papers = [PAPERS[id] for id in originals] + [
        variant(id, id=f"{id} copy") for id in originals[:5]
    ]
    stream = papers + rng.choices(papers, k=20)
    rng.shuffle(stream)
    while stream:
        size = rng.randint(1, 9)
        assert "skipped" not in await ingest(site, *stream[:size])
        del stream[:size]

    assert await duplicates(site) == sorted([id, f"{id} copy"] for id in originals[:5])
    assert ((await stats(site)).papers, (await stats(site)).works) == (17, 12)


async def test_two_replicas_ingesting_one_work_at_once_leave_one_work(site, parts):
    shared = PAPERS["lander2001"]
    async with Parts(parts.settings) as other:
        await asyncio.gather(
            ingest(site, shared, variant("jinek2012", id="a")),
            ingest(other.site(), shared, variant("jinek2012", id="b")),
        )

    assert await duplicates(site) == [["a", "b"]]
    assert (await stats(site)).papers == 3


async def test_a_record_cut_off_before_its_links_is_finished_by_the_next_ingest(
    site, parts, monkeypatch
):
    twins = [variant("jinek2012", id=id) for id in "ab"]
    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(parts.dedup, "find_twins", down)
        await ingest(site, *twins)

    await ingest(site, *twins)

    assert await duplicates(site) == [["a", "b"]]


async def test_without_the_embedder_papers_wait_for_their_vectors(site, parts, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(parts.embedder, "embed", down)
        assert await ingest(site, PAPERS["jinek2012"], PAPERS["cong2013"]) == ["new", "new"]
    await give(site, "me", "jinek2012")
    assert ids(await recommend(site, "me")) == ["cong2013"]
    assert ids(await search(site, "multiplex")) == ["cong2013"]
    assert (await stats(site)).papers_without_vectors == 2

    await site.admin.reindex(admin.ReindexRequest())

    assert (await stats(site)).papers_without_vectors == 0


async def test_vectors_of_another_encoder_are_unused_until_reindex(site, parts):
    await ingest(site, PAPERS["cong2013"], PAPERS["lamport1978"])
    await import_papers(site, "me", PAPERS["jinek2012"])
    renamed = str(encoder_folder(parts.encoder))

    async with Parts(Settings(data=parts.settings.data, encoder=renamed)) as other:
        assert (await stats(other.site())).papers_without_vectors == 2
        await other.admin.reindex(admin.ReindexRequest())
        assert (await stats(other.site())).papers_without_vectors == 0
        assert (await other.recommender.readers.get("me")).entries[0].own.encoder == renamed
        assert ids(await recommend(other.site(), "me")) == ["cong2013", "lamport1978"]


async def test_a_work_shows_once_and_feedback_on_one_version_hides_all(sample):
    first = ids(await recommend(sample, "ada"))[0]
    await ingest(sample, variant(first, id="copy"))

    assert len({first, "copy"} & set(ids(await recommend(sample, "ada", page_size=200)))) == 1
    await give(sample, "ada", "copy", state=STATE_DISMISSED)
    assert not {first, "copy"} & set(ids(await recommend(sample, "ada", page_size=200)))


async def test_a_split_holds_when_a_later_record_matches_both_sides(site):
    await ingest(site, *(variant("jinek2012", id=id) for id in "abc"))

    await site.admin.split_papers(admin.SplitPapersRequest(paper_ids=["c"]))
    assert await duplicates(site) == [["a", "b"]]

    await ingest(site, variant("jinek2012", id="d"), variant("jinek2012", id="c", pages="816"))
    assert await duplicates(site) == [["a", "b", "d"]]
    await ingest(site, PAPERS["lander2001"])
    with pytest.raises(InvalidArgument, match="no other paper"):
        await site.admin.split_papers(admin.SplitPapersRequest(paper_ids=["lander2001"]))


async def test_a_removed_paper_is_gone_from_every_list(sample):
    request = admin.RemovePapersRequest(paper_ids=["arXiv:1706.03762", "nothing"])

    assert (await sample.admin.remove_papers(request)).unknown == ["nothing"]

    with pytest.raises(NotFound):
        await get_paper(sample, "vaswani2017")
    assert "vaswani2017" not in ids(await search(sample, "Attention is all you need"))
    assert "vaswani2017" not in ids(await recommend(sample, "leslie", page_size=200))


async def test_a_followed_index_a_snapshot_and_a_rebuilt_one_rank_alike(sample_data, monkeypatch):
    monkeypatch.setattr(index, "_SNAPSHOT_CHANGES", 1)

    async def ranked(change=False):
        async with Parts(Settings(data=sample_data)) as parts:
            site = parts.site()
            if change:
                await recommend(site, "ada")
                await ingest(
                    site, variant("liu2019", id="copy"), variant("qi2013", abstract="Anew.")
                )
                await site.admin.remove_papers(admin.RemovePapersRequest(paper_ids=["radford2019"]))
            return (await recommend(site, "ada")).results, await duplicates(site)

    followed = await ranked(change=True)
    assert list(sample_data.glob("derived/*/index-*.safetensors"))
    from_snapshot = await ranked()
    shutil.rmtree(sample_data / "derived")
    rebuilt = await ranked()

    for results, works in from_snapshot, rebuilt:
        assert works == followed[1] == [["copy", "liu2019"]]
        assert [r.paper.title for r in results] == [r.paper.title for r in followed[0]]
        assert np.allclose([r.score for r in results], [r.score for r in followed[0]], atol=0.01)


async def test_rewritten_papers_free_their_rows_and_rank_as_before(sample, sample_parts):
    before = await recommend(sample, "ada")

    for volume in "123":
        await ingest(sample, *(variant(id, volume=volume) for id in PAPERS))

    assert len(sample_parts.corpus._index.table) == len(PAPERS)
    assert ids(await recommend(sample, "ada")) == ids(before)
    async with Parts(sample_parts.settings) as rebuilt:
        generations = [await p.recommender.catalogue.generation() for p in (sample_parts, rebuilt)]
    assert generations[0] == generations[1]


async def test_a_long_query_keeps_its_telling_terms_when_postings_are_dear(
    sample, sample_parts, monkeypatch
):
    query = PAPERS["vaswani2017"].abstract
    monkeypatch.setattr(sample_parts.embedder, "embed", down)
    monkeypatch.setattr(candidates, "_POSTINGS", 0)

    assert ids(await search(sample, query))[0] == "vaswani2017"


async def test_an_older_copy_of_the_store_does_not_use_the_newer_indexes(sample_data, monkeypatch):
    monkeypatch.setattr(index, "_SNAPSHOT_CHANGES", 1)
    file = sample_data / "nextpaper.sqlite"
    older = file.read_bytes()
    async with Parts(Settings(data=sample_data)) as parts:
        await ingest(parts.site(), Paper(id="lost", title="Zebrafish origami"))
    file.write_bytes(older)

    async with Parts(Settings(data=sample_data)) as parts:
        await ingest(parts.site(), Paper(id="new", title="Medieval bells"))
        assert ids(await search(parts.site(), "medieval bells"))[0] == "new"
        assert (await stats(parts.site())).papers == len(PAPERS) + 1
