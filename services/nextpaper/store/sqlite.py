"""The one-machine store: a SQLite file that any number of processes may share."""

import asyncio
import json
import shutil
import sqlite3
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from filelock import FileLock

from nextpaper.errors import FailedPrecondition, Unavailable
from nextpaper.store.keywords import KeywordIndex
from nextpaper.store.protocols import (
    FORMAT_VERSION,
    RECORDS_PER_KEY,
    Changes,
    Document,
    check_format,
)
from nextpaper.v1.paper_pb2 import Filter
from nextpaper.v1.stored_pb2 import Bookmark, Reader, Record

Value = TypeVar("Value")

_PAGE = 1000
_PAGE_BYTES = 16 << 20
_UNINDEXED_WRITES = 4000
# Every write takes a new `seq`, which is both the revision and the place in the change feed.
# A null body is a tombstone.
_DOCUMENTS = "(seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, body BLOB)"
# Keys are random, so each would rewrite a page of a large table. They gather in a small one, and
# move over in order.
_KEYS = "(key INTEGER, id TEXT, PRIMARY KEY (key, id)) WITHOUT ROWID"
_MOST_NEW_KEYS = 300_000
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE papers {_DOCUMENTS};
    CREATE TABLE readers {_DOCUMENTS};
    CREATE TABLE bookmarks {_DOCUMENTS};
    CREATE TABLE keys {_KEYS};
    CREATE TABLE new_keys {_KEYS};
    CREATE TABLE store AS SELECT '{{name}}' AS name;
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""


class SqliteStore:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        path = folder / "nextpaper.sqlite"
        try:
            self._database = _Database(path)
        except sqlite3.DatabaseError as error:
            raise FailedPrecondition(f"cannot open {path}: {error}") from error
        # Named for the store, so that a new store never takes up an old one's indexes.
        self.derived = folder / "derived" / self._database.name
        self.papers = _Papers(self._database, self.derived / "keywords-2")
        if self.papers.is_behind_its_index():  # An older copy of the file has been put back.
            shutil.rmtree(self.derived)
        self.readers = _Documents(self._database, "readers", Reader)
        self.bookmarks = _Documents(self._database, "bookmarks", Bookmark)

    async def close(self) -> None:
        try:
            await self.papers.index_writes()
        finally:
            self._database.close()


class _Database:
    """Quick reads run on the event loop; writes and long reads have a thread and a connection."""

    def __init__(self, path: Path) -> None:
        path.touch(mode=0o600)
        with FileLock(path.with_suffix(".lock")):
            self._quick = _connect(path)
            version = self._quick.execute("PRAGMA user_version").fetchone()[0]
            check_format(version)
            if not version:
                self._quick.execute("PRAGMA journal_mode = WAL")
                self._quick.executescript(_SCHEMA.format(name=uuid.uuid4().hex))
        self.name: str = self._quick.execute("SELECT name FROM store").fetchone()[0]
        self._slow = _connect(path)
        self._thread = ThreadPoolExecutor(1)

    def read(self, query: str, *values: object) -> sqlite3.Cursor:
        return self._quick.execute(query, values)

    async def run(self, work: Callable[[sqlite3.Connection], Value]) -> Value:
        try:
            return await asyncio.wrap_future(self._thread.submit(work, self._slow))
        except sqlite3.OperationalError as error:
            raise Unavailable(f"the store failed: {error}") from error

    def close(self) -> None:
        self._thread.shutdown()
        self._quick.close()
        self._slow.close()


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
    connection.executescript(
        "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA cache_size = -32000"
    )
    return connection


@contextmanager
def _transaction(connection: sqlite3.Connection) -> Iterator[None]:
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


class _Documents(Generic[Document]):
    def __init__(self, database: _Database, table: str, kind: type[Document]) -> None:
        self._database = database
        self._table = table
        self._kind: type[Document] = kind
        self._row = f"SELECT seq, body FROM {table} WHERE id = ? AND body IS NOT NULL"
        self._seq = f"SELECT seq FROM {table} WHERE id = ? AND typeof(body) = 'blob'"

    async def get(self, ids: Collection[str]) -> dict[str, Document]:
        rows = ((id, self._database.read(self._row, id).fetchone()) for id in ids)
        return {id: self._parse(*row) for id, row in rows if row}

    async def revision(self, id: str) -> str:
        return _revision(self._database.read(self._seq, id))

    async def put(self, documents: Sequence[Document]) -> list[Document]:
        def write(connection: sqlite3.Connection) -> list[Document]:
            stale = []
            with _transaction(connection):
                for document in documents:
                    if _revision(connection.execute(self._seq, [document.id])) == document.revision:
                        document.revision = self._replace(connection, document.id, document)
                    else:
                        stale.append(document)
            return stale

        return await self._database.run(write) if documents else []

    async def remove(self, ids: Collection[str]) -> None:
        def write(connection: sqlite3.Connection) -> None:
            with _transaction(connection):
                for id in ids:
                    if _revision(connection.execute(self._seq, [id])):
                        self._replace(connection, id, None)
            # Or the log would go on holding what was removed.
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

        await self._database.run(write)

    async def changes(self, cursor: str) -> Changes[Document]:
        query = f"SELECT seq, id, body FROM {self._table} WHERE seq > ? ORDER BY seq"
        rows = self._database.read(query, int(cursor or 0))
        changes: Changes[Document] = Changes([], [], cursor, more=False)
        size = 0
        for count, (seq, id, body) in enumerate(rows):
            if count == _PAGE or size > _PAGE_BYTES:
                changes.more = True
                break
            if body is None:
                changes.removed.append(id)
            else:
                changes.documents.append(self._parse(seq, body))
                size += len(body)
            changes.cursor = str(seq)
        rows.close()
        return changes

    def _parse(self, seq: int, body: bytes) -> Document:
        document = self._kind.FromString(body)
        document.revision = str(seq)
        return document

    def _replace(self, connection: sqlite3.Connection, id: str, document: Document | None) -> str:
        body = None if document is None else document.SerializeToString()
        query = f"REPLACE INTO {self._table} (id, body) VALUES (?, ?)"
        return str(connection.execute(query, (id, body)).lastrowid)


def _revision(rows: sqlite3.Cursor) -> str:
    row = rows.fetchone()
    return str(row[0]) if row else ""


class _Papers(_Documents[Record]):
    def __init__(self, database: _Database, keywords: Path) -> None:
        super().__init__(database, "papers", Record)
        self._keywords = KeywordIndex(keywords, self.changes)
        self._unindexed = 0

    async def put(self, documents: Sequence[Record]) -> list[Record]:
        stale = await super().put(documents)
        self._unindexed += len(documents)
        if self._unindexed > _UNINDEXED_WRITES:
            self._unindexed = 0
            self._keywords.catch_up_soon()
            await self._database.run(_settle_keys)
        return stale

    def is_behind_its_index(self) -> bool:
        indexed = int(self._keywords.saved_cursor() or 0)
        (last,) = self._database.read("SELECT max(seq) FROM papers").fetchone()
        return indexed > int(last or 0)

    async def index_writes(self) -> None:
        """The writer does this in bulk, so that the next search has little to catch up on."""
        if self._keywords.call_off() or self._unindexed:
            self._unindexed = 0
            await asyncio.gather(self._keywords.catch_up(), self._database.run(_settle_keys))

    async def find(self, keys: Collection[int]) -> list[Record]:
        query = f"""
            SELECT seq, body FROM papers WHERE id IN (
                SELECT papers.id FROM json_each(?) AS wanted CROSS JOIN papers
                WHERE papers.id IN (
                    SELECT id FROM keys WHERE key = wanted.value UNION ALL
                    SELECT id FROM new_keys WHERE key = wanted.value LIMIT {RECORDS_PER_KEY}))
        """
        wanted = [json.dumps(list(keys))]
        rows = await self._database.run(lambda slow: slow.execute(query, wanted).fetchall())
        return [self._parse(*row) for row in rows]

    async def search(self, terms: Mapping[int, float], filter: Filter, limit: int) -> list[str]:
        return await self._keywords.search(terms, filter, limit)

    def _replace(self, connection: sqlite3.Connection, id: str, document: Record | None) -> str:
        row = connection.execute(self._row, [id]).fetchone()
        old = set(self._parse(*row).keys if row else ())
        new = set(() if document is None else document.keys)
        for table in "keys", "new_keys":
            forget = f"DELETE FROM {table} WHERE key = ? AND id = ?"
            connection.executemany(forget, ((key, id) for key in old - new))
        add = "INSERT INTO new_keys VALUES (?, ?)"
        connection.executemany(add, ((key, id) for key in new - old))
        return super()._replace(connection, id, document)


def _settle_keys(connection: sqlite3.Connection) -> None:
    if connection.execute("SELECT count(*) FROM new_keys").fetchone()[0] > _MOST_NEW_KEYS:
        with _transaction(connection):
            connection.execute("INSERT INTO keys SELECT * FROM new_keys")
            connection.execute("DELETE FROM new_keys")
