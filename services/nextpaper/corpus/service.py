"""The corpus service."""

import asyncio
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from nextpaper import api, limits, paging
from nextpaper.corpus import ingestion
from nextpaper.corpus.candidates import find_candidates
from nextpaper.corpus.index import Index
from nextpaper.corpus.records import Preparer, obvious_twins, terms
from nextpaper.corpus.table import Table
from nextpaper.errors import InvalidArgument, NotFound, Unavailable
from nextpaper.identifiers import parse
from nextpaper.store.facets import SECONDS_A_DAY
from nextpaper.store.protocols import Papers, overwrite
from nextpaper.v1 import admin_pb2 as admin
from nextpaper.v1 import corpus_pb2 as corpus
from nextpaper.v1.paper_pb2 import CorpusStats
from nextpaper.v1.stored_pb2 import Record
from nextpaper_model.arrays import PaperArrays

_REINDEX_BATCH = 256
# Keeps the ids of readers' own records apart from the corpus's, which hold no control character.
_OUTSIDE = "\0"


class CorpusService:
    def __init__(
        self,
        store: Papers,
        dedup: api.Dedup,
        embedder: api.Embedder,
        encoder: str,
        snapshots: Path | None = None,
    ) -> None:
        self._store = store
        self._preparer = Preparer(store, dedup, embedder, encoder)
        self._index = Index(store, encoder, snapshots)
        self._stats = (0, CorpusStats())

    def close(self) -> None:
        self._index.save()

    async def ingest_papers(self, request: admin.IngestPapersRequest) -> admin.IngestPapersResponse:
        limits.at_most(limits.BATCH, request.papers, "papers in one call")
        outcomes = await ingestion.ingest(self._preparer, request.papers)
        await self._index.catch_up()
        return admin.IngestPapersResponse(outcomes=outcomes)

    async def remove_papers(self, request: admin.RemovePapersRequest) -> admin.RemovePapersResponse:
        limits.at_most(limits.BATCH, request.paper_ids, "papers in one call")
        found = await self._named(request.paper_ids)
        await self._store.remove({record.id for named in found.values() for record in named})
        return admin.RemovePapersResponse(unknown=[n for n in request.paper_ids if n not in found])

    async def split_papers(self, request: admin.SplitPapersRequest) -> admin.SplitPapersResponse:
        index = await self._current()
        found = await self._named(request.paper_ids)
        if unknown := [name for name in request.paper_ids if name not in found]:
            raise NotFound(f"no paper is named {unknown[0]!r}")
        records = {named[0].id: named[0] for named in found.values()}
        for record in records.values():
            rest = set(index.works.versions(record.id)) - set(records)
            if not rest and not record.apart_from:
                raise InvalidArgument(f"{record.id!r} is joined to no other paper")
            record.apart_from[:] = sorted({*record.apart_from, *rest})
        if await self._store.put(list(records.values())):
            raise Unavailable("the papers changed meanwhile; try again")
        return admin.SplitPapersResponse()

    async def list_duplicates(
        self, request: admin.ListDuplicatesRequest
    ) -> admin.ListDuplicatesResponse:
        index, size = await self._current(), paging.page_size(request.page_size, limits.BATCH)
        works = list(islice(index.works.duplicates(paging.place(request).decode()), size + 1))
        token = (
            paging.token(request, works[size - 1].paper_ids[0].encode())
            if len(works) > size
            else ""
        )
        return admin.ListDuplicatesResponse(works=works[:size], next_page_token=token)

    async def reindex(self, request: admin.ReindexRequest) -> admin.ReindexResponse:
        unfinished = (await self._current()).unfinished()
        await ingestion.finish(self._preparer, unfinished[:_REINDEX_BATCH])
        return admin.ReindexResponse(remaining=len(unfinished[_REINDEX_BATCH:]))

    async def backup(self, request: admin.BackupRequest) -> admin.BackupResponse:
        changes = await self._store.changes(paging.place(request).decode())
        return admin.BackupResponse(
            page=admin.BackupPage(records=changes.documents),
            next_page_token=paging.token(request, changes.cursor.encode()) if changes.more else "",
        )

    async def restore(self, request: admin.RestoreRequest) -> admin.RestoreResponse:
        await overwrite(self._store, request.page.records)
        await self._index.catch_up()
        return admin.RestoreResponse()

    async def get_generation(
        self, request: corpus.GetGenerationRequest
    ) -> corpus.GetGenerationResponse:
        index = await self._current()
        return corpus.GetGenerationResponse(generation=f"{index.generation:x} {index.encoder}")

    async def get_stats(self, request: corpus.GetStatsRequest) -> corpus.GetStatsResponse:
        index = await self._current()
        if self._stats[0] != index.generation:
            self._stats = index.generation, _stats(index)
        return corpus.GetStatsResponse(stats=self._stats[1])

    async def get_records(self, request: corpus.GetRecordsRequest) -> corpus.GetRecordsResponse:
        await self._current()
        response = corpus.GetRecordsResponse()
        for name, (record, *_) in (await self._named(request.names)).items():
            brief = Record(id=record.id, paper=record.paper)
            brief.vector, brief.encoder = record.vector, record.encoder
            response.found[name].record.CopyFrom(brief)
            response.found[name].versions.CopyFrom(self._versions(record.id))
        return response

    async def prepare(self, request: corpus.PrepareRequest) -> corpus.PrepareResponse:
        response = corpus.PrepareResponse(records=request.records)
        await self._preparer.add_terms([record for record in response.records if not record.terms])
        if request.with_keys:
            await self._preparer.add_keys(response.records)
        if request.with_vectors:
            await self._preparer.add_vectors(response.records)
        return response

    async def locate(self, request: corpus.LocateRequest) -> corpus.LocateResponse:
        await self._current()
        records, others = (
            [Record(id=_OUTSIDE + r.id, paper=r.paper, keys=r.keys) for r in given]
            for given in (request.records, request.others)
        )
        others += await self._preparer.neighbours(records)
        response = corpus.LocateResponse()
        try:
            links = await self._preparer.twins(records, others)
        except Unavailable:
            links = await asyncio.to_thread(obvious_twins, records, others)
            response.degraded = True
        places = {record.id: response.places.add() for record in records}
        for link in links:
            place = places[link.paper_id]
            if link.twin_id.startswith(_OUTSIDE):
                place.twin_id = place.twin_id or link.twin_id.removeprefix(_OUTSIDE)
            elif link.twin_id not in place.versions.ids:
                place.versions.MergeFrom(self._versions(link.twin_id))
        return response

    async def describe(self, request: corpus.DescribeRequest) -> corpus.DescribeResponse:
        index = await self._current()
        inside = np.array([record.id in index.rows for record in request.records], np.bool_)
        rows = [index.rows[record.id] for record in request.records if record.id in index.rows]
        outside = [record for record in request.records if record.id not in index.rows]
        arrays = index.describe(np.array(rows, np.int64))
        if outside:
            for record in outside:
                record.terms = record.terms or terms(record.paper)
            table = Table(index.encoder)
            own = index.statistics.describe(table, table.append(outside), inside=False)
            order = np.argsort(np.argsort(~inside, kind="stable"))
            arrays = PaperArrays.stack(arrays, own)[order]
        return corpus.DescribeResponse(arrays=arrays.pack())

    async def find_candidates(
        self, request: corpus.FindCandidatesRequest
    ) -> corpus.FindCandidatesResponse:
        index = await self._current()
        rows = await find_candidates(index, self._store, request)
        return corpus.FindCandidatesResponse(
            ids=[index.ids[row] for row in rows.tolist()], arrays=index.describe(rows).pack()
        )

    async def _current(self) -> Index:
        await self._index.catch_up()
        return self._index

    def _versions(self, id: str) -> corpus.Versions:
        return corpus.Versions(ids=dict.fromkeys([id, *self._index.works.versions(id)]))

    async def _named(self, names: Sequence[str]) -> dict[str, list[Record]]:
        """The record with each id, or else those with that identifier, in id order."""
        found = {id: [record] for id, record in (await self._store.get(set(names))).items()}
        wanted = {name: i.key for name in names if name not in found and (i := parse(name))}
        if wanted:
            holders: dict[int, list[Record]] = {}
            for record in sorted(await self._store.find(wanted.values()), key=lambda r: r.id):
                for key in record.keys:
                    holders.setdefault(key, []).append(record)
            found |= {name: holders[key] for name, key in wanted.items() if key in holders}
        return found


def _stats(index: Index) -> CorpusStats:
    table, alive, papers = index.table, index.table["alive"], len(index.rows)
    stats = CorpusStats(
        papers=papers,
        works=papers - sum(len(work.paper_ids) - 1 for work in index.works.duplicates()),
        papers_without_vectors=int((alive & ~table["has_vector"]).sum()),
        tags=index.commonest_tags(50),
    )
    if papers:
        stats.newest_published.FromSeconds(int(table["published"][alive].max()) * SECONDS_A_DAY)
        stats.last_arrival.FromMicroseconds(int(table["arrived"][alive].max()))
    return stats
