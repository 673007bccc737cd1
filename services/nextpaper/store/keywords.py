"""The one-machine keyword index: tantivy, following the store, one writing process at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

import tantivy
from filelock import AsyncFileLock
from tantivy import FieldType, Occur, Query

from nextpaper.store.facets import Bounds, Facets, keyword, keyword_text
from nextpaper.store.protocols import Changes, follow
from nextpaper.v1.paper_pb2 import Filter
from nextpaper.v1.stored_pb2 import Record

_builder = tantivy.SchemaBuilder()
_builder.add_text_field("id", stored=True, tokenizer_name="raw", index_option="basic")
_builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
_builder.add_integer_field("published", fast=True)
_builder.add_integer_field("arrived", fast=True)
_builder.add_integer_field("tags", indexed=True)
_SCHEMA = _builder.build()
# A fast writer's records gather into large segments, since merging costs as much as indexing.
_GATHER_SECONDS = 6
_WRITER_BYTES = 200_000_000


class KeywordIndex:
    def __init__(self, folder: Path, changes: Callable[[str], Awaitable[Changes[Record]]]) -> None:
        self._folder = folder
        self._cursor_file = folder / "cursor"
        self._changes = changes
        self._index: tantivy.Index | None = None
        self._cursor = ""
        self._catching_up = asyncio.Lock()
        self._planned: asyncio.Task[None] | None = None

    def saved_cursor(self) -> str:
        return self._cursor_file.read_text() if self._cursor_file.exists() else ""

    async def catch_up(self) -> None:
        # Shielded: a caller that gives up must not leave a thread writing without the lock.
        if not self._index or (await self._changes(self._cursor)).cursor != self._cursor:
            await asyncio.shield(self._catch_up())

    def catch_up_soon(self) -> None:
        """In the background. If that fails, the next search or `catch_up` meets the same fault."""
        if not self._planned or self._planned.done():
            self._planned = asyncio.create_task(self._catch_up_later())

    def call_off(self) -> bool:
        """Whether `catch_up_soon` had been called, in which case `catch_up` should be."""
        planned, self._planned = self._planned, None
        if planned:
            planned.cancel()
        return bool(planned)

    async def search(self, terms: Mapping[int, float], filter: Filter, limit: int) -> list[str]:
        await self.catch_up()
        assert self._index, "catch_up opens the index"
        matches = [
            Query.boost_query(Query.term_query(_SCHEMA, "terms", keyword(term), "freq"), weight)
            for term, weight in sorted(terms.items())
        ]
        query = Query.boolean_query([(Occur.Should, match) for match in matches])
        for condition in _conditions(Bounds.of(filter)):
            query = query.and_must_match(Query.const_score_query(condition, 0))
        searcher = self._index.searcher()
        found = await asyncio.to_thread(searcher.search, query, limit, count=False)
        return [searcher.doc(address)["id"][0] for _, address in found.hits]

    async def _catch_up_later(self) -> None:
        await asyncio.sleep(_GATHER_SECONDS)
        await self.catch_up()

    async def _catch_up(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        async with self._catching_up, AsyncFileLock(self._folder / "lock"):
            index = tantivy.Index(_SCHEMA, str(self._folder))
            index.config_reader("manual")
            cursor = self.saved_cursor()
            writer = None
            async for page in follow(self._changes, cursor):
                if page.cursor != cursor:
                    writer = writer or index.writer(_WRITER_BYTES, num_threads=1)
                    await asyncio.to_thread(_write, writer, page)
                cursor = page.cursor
            if writer:
                await asyncio.to_thread(writer.commit)
                await asyncio.to_thread(writer.wait_merging_threads)
                # After the commit, so a crash between the two only repeats some work.
                self._cursor_file.with_suffix(".new").write_text(cursor)
                self._cursor_file.with_suffix(".new").replace(self._cursor_file)
            index.reload()
            self._index, self._cursor = index, cursor


def _write(writer: tantivy.IndexWriter, page: Changes[Record]) -> None:
    for id in page.removed:
        writer.delete_documents_by_term("id", id)
    for record in page.documents:
        facets = Facets.of(record)
        fields = {"id": record.id, "terms": keyword_text(record), **facets._asdict()}
        writer.delete_documents_by_term("id", record.id)
        writer.add_document(tantivy.Document.from_dict(fields, _SCHEMA))


def _conditions(bounds: Bounds) -> list[Query]:
    conditions = [
        Query.range_query(_SCHEMA, field, FieldType.Integer, least)
        for field, least in (("published", bounds.published), ("arrived", bounds.arrived))
        if least is not None
    ]
    if bounds.tags:
        conditions.append(Query.term_set_query(_SCHEMA, "tags", bounds.tags))
    return conditions
