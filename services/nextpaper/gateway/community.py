"""Keeps the reader-by-paper matrix in step with the store."""

import asyncio
from functools import lru_cache

import numpy as np

from nextpaper.store.protocols import Documents, follow
from nextpaper.v1.recommender_pb2 import STATE_SAVED
from nextpaper.v1.stored_pb2 import Reader
from nextpaper_model.arrays import Ints, name_id
from nextpaper_model.ranking.community import Community, Others

# The matrix is rebuilt whole, so on a large site it waits until this share of readers has changed.
_STALE_SHARE = 0.001
# Many readers save the same papers.
_paper_key = lru_cache(1 << 16)(name_id)


def public_saves(reader: Reader) -> list[str]:
    return [e.paper_id for e in reader.entries if e.state == STATE_SAVED and not e.private]


class CommunityFollower:
    def __init__(self, store: Documents[Reader]) -> None:
        self.libraries: dict[str, Ints] = {}
        self._store = store
        self._cursor = ""
        self._changed: set[str] = set()
        self._community: Community | None = None
        self._catching_up = asyncio.Lock()

    async def around(self, reader_id: str) -> Others | None:
        await self.catch_up()
        # A reader's own row plays no part in their list.
        stale = len(self._changed - {reader_id}) > _STALE_SHARE * len(self.libraries)
        if stale or not self._community:
            self._community = Community(self.libraries)
            self._changed.clear()
        return self._community.around(reader_id)

    async def catch_up(self) -> None:
        async with self._catching_up:
            async for page in follow(self._store.changes, self._cursor):
                for id in page.removed:
                    if self.libraries.pop(id, None) is not None:
                        self._community = None
                for reader in page.documents:
                    self._put(reader)
                self._cursor = page.cursor

    def _put(self, reader: Reader) -> None:
        keys = np.array(sorted(set(map(_paper_key, public_saves(reader)))), np.int64)
        if not np.array_equal(keys, self.libraries.get(reader.id, [])):
            self._changed.add(reader.id)
            self.libraries[reader.id] = keys
            if not len(keys):
                del self.libraries[reader.id]
