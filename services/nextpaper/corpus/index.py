"""The corpus in memory. It follows the store's changes, and can always be rebuilt from them."""

import asyncio
import json
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import compress
from pathlib import Path

import numpy as np
from filelock import FileLock
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from nextpaper.corpus.statistics import Statistics
from nextpaper.corpus.table import Table, stamp
from nextpaper.corpus.works import Works
from nextpaper.store.facets import tag_ids
from nextpaper.store.protocols import Changes, Papers, follow
from nextpaper.v1.admin_pb2 import BackupPage
from nextpaper.v1.stored_pb2 import Record
from nextpaper_model.arrays import Ints, PaperArrays, name_id

# Fewer changes than this are quicker to replay than a snapshot is to write.
_SNAPSHOT_CHANGES = 1500
# A changed record gets a new row, and leaves a dead one.
_MOST_DEAD = 0.25


class Index:
    """Used from the event loop alone. A row's number holds only until the next `await`."""

    def __init__(self, store: Papers, encoder: str, snapshots: Path | None = None) -> None:
        self.encoder = encoder
        self.generation = 0
        self.ids: list[str] = []  # by row, with those of dead rows
        self.rows: dict[str, int] = {}
        self.tag_names: dict[int, str] = {}
        self.table = Table(encoder)
        self.statistics = Statistics()
        self.works = Works(self.rows)
        self._store = store
        self._cursor = ""
        self._unsaved = 0
        self._rows_by_key: dict[int, int] = {}
        self._snapshot = snapshots and snapshots / f"index-3-{name_id(encoder):x}.safetensors"
        self._catching_up = asyncio.Lock()

    async def catch_up(self) -> None:
        async with self._catching_up:
            if not self._cursor and self._snapshot and self._snapshot.exists():
                self._load(self._snapshot)
            async for page in follow(self._store.changes, self._cursor):
                self._apply(page)

    def describe(self, rows: Ints) -> PaperArrays:
        arrays = self.statistics.describe(self.table, rows)
        firsts = [self.rows[self.works.versions(self.ids[row])[0]] for row in rows.tolist()]
        arrays.works[:] = self.table["key"][firsts]
        return arrays

    def rows_with_keys(self, keys: Sequence[int]) -> list[int]:
        rows = (self._rows_by_key.get(key) for key in keys)
        return [row for row in rows if row is not None]

    def unfinished(self) -> list[str]:
        """The records that still lack their vector, or have not looked for their twins."""
        waiting = self.table["alive"] & ~(self.table["has_vector"] & self.table["linked"])
        return [self.ids[row] for row in np.flatnonzero(waiting)]

    def commonest_tags(self, count: int) -> list[str]:
        tags, _ = self.table.tags.take(np.flatnonzero(self.table["alive"]))
        return [self.tag_names[tag] for tag, _ in Counter(tags.tolist()).most_common(count)]

    def save(self) -> None:
        """Writes a snapshot, if that will make the next start quicker."""
        if not self._snapshot or self._unsaved < _SNAPSHOT_CHANGES:
            return
        self._snapshot.parent.mkdir(parents=True, exist_ok=True)
        notes = json.dumps([self._cursor, self.ids, list(self.tag_names.values())]).encode()
        links = BackupPage(records=self.works.records.values()).SerializeToString()
        arrays = self.table.arrays() | self.statistics.arrays()
        arrays |= {"notes": np.frombuffer(notes, np.uint8), "links": np.frombuffer(links, np.uint8)}
        with FileLock(self._snapshot.with_suffix(".lock")):
            save_file(arrays, self._snapshot.with_suffix(".new"))
            self._snapshot.with_suffix(".new").replace(self._snapshot)
        self._unsaved = 0

    def _load(self, snapshot: Path) -> None:
        try:
            arrays = load_file(snapshot)
        except SafetensorError:
            return
        self.table, self.statistics = Table(self.encoder, arrays), Statistics(arrays)
        self._cursor, self.ids, tags = json.loads(arrays["notes"].tobytes())
        self._name_tags(tags)
        self._enter(np.flatnonzero(self.table["alive"]))
        for record in BackupPage.FromString(arrays["links"].tobytes()).records:
            self.works.put(record)

    def _apply(self, page: Changes[Record]) -> None:
        self._cursor = page.cursor
        records = list({r.id: r for r in page.documents if not self._holds(r)}.values())
        outdated = {*page.removed, *(record.id for record in records)}
        if not outdated:
            return
        self._retire([id for id in outdated if id in self.rows])
        rows = self.table.append(records)
        self.ids += [record.id for record in records]
        self.statistics.count(self.table, rows, +1)
        self._enter(rows)
        self._name_tags({tag for record in records for tag in record.paper.tags})
        for record in records:
            self.works.put(record)
        self._unsaved += len(outdated)
        if len(self.rows) < len(self.ids) * (1 - _MOST_DEAD):
            self._drop_dead_rows()

    def _drop_dead_rows(self) -> None:
        self.ids = list(compress(self.ids, self.table["alive"]))
        self.table = self.table.without_dead_rows()
        self.generation = 0
        self._enter(np.arange(len(self.ids)))

    def _holds(self, record: Record) -> bool:
        row = self.rows.get(record.id)
        return row is not None and self.table["stamp"][row] == stamp(record)

    def _enter(self, rows: Ints) -> None:
        numbers = rows.tolist()
        self.rows.update((self.ids[row], row) for row in numbers)
        self._rows_by_key.update(zip(self.table["key"][rows].tolist(), numbers, strict=True))
        self.generation ^= int(np.bitwise_xor.reduce(self.table["stamp"][rows]))

    def _retire(self, ids: list[str]) -> None:
        rows = np.array([self.rows.pop(id) for id in ids], np.int64)
        self.table["alive"][rows] = False
        self.statistics.count(self.table, rows, -1)
        self.generation ^= int(np.bitwise_xor.reduce(self.table["stamp"][rows]))
        for id in ids:
            del self._rows_by_key[name_id(id)]
            self.works.remove(id)

    def _name_tags(self, tags: Collection[str]) -> None:
        self.tag_names.update(zip(tag_ids(tags), tags, strict=True))
