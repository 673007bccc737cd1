"""Papers, found by their blocking keys and by TF-IDF."""

from collections.abc import Collection, Mapping

from nextpaper.store.elastic.documents import Documents, Json
from nextpaper.store.elastic.server import calling
from nextpaper.store.facets import Bounds, Facets, keyword, keyword_text
from nextpaper.store.protocols import RECORDS_PER_KEY
from nextpaper.v1.paper_pb2 import Filter
from nextpaper.v1.stored_pb2 import Record

# With RECORDS_PER_KEY, below the server's limit of 65,535 buckets.
_KEYS_AT_ONCE = 2000


class Papers(Documents[Record]):
    async def find(self, keys: Collection[int]) -> list[Record]:
        wanted, ids = list(map(str, keys)), set()
        for start in range(0, len(wanted), _KEYS_AT_ONCE):
            ids |= await self._holders(wanted[start : start + _KEYS_AT_ONCE])
        return list((await self.get(sorted(ids))).values())

    async def search(self, terms: Mapping[int, float], filter: Filter, limit: int) -> list[str]:
        if not terms:
            return []
        matches = [
            {"term": {"terms": {"value": keyword(term), "boost": weight}}}
            for term, weight in sorted(terms.items())
        ]
        query = {"should": matches, "minimum_should_match": 1, "filter": _conditions(filter)}
        async with calling():
            await self._index.open()
            # From doc values, which are quicker to read than `_id`.
            found = await self._index.search(
                query={"bool": query}, size=limit, docvalue_fields=["id"]
            )
        return [hit["fields"]["id"][0] for hit in found["hits"]["hits"]]

    def _searchable(self, document: Record) -> Json:
        facets = Facets.of(document)
        return facets._asdict() | {
            "tags": list(map(str, facets.tags)),
            "keys": list(map(str, document.keys)),
            "terms": keyword_text(document),
        }

    async def _holders(self, keys: list[str]) -> set[str]:
        # The default way to group numbers every value in the index again after each write.
        by_id = {"field": "id", "size": RECORDS_PER_KEY, "execution_hint": "map"}
        by_key = {"field": "keys", "size": len(keys), "include": keys, "execution_hint": "map"}
        async with calling():
            await self._index.open()
            found = await self._index.search(
                query={"terms": {"keys": keys}},
                size=0,
                aggs={"keys": {"terms": by_key, "aggs": {"ids": {"terms": by_id}}}},
            )
        groups = found["aggregations"]["keys"]["buckets"]
        return {holder["key"] for group in groups for holder in group["ids"]["buckets"]}


def _conditions(filter: Filter) -> list[Json]:
    bounds = Bounds.of(filter)
    conditions: list[Json] = [
        {"range": {field: {"gte": least}}}
        for field, least in (("published", bounds.published), ("arrived", bounds.arrived))
        if least is not None
    ]
    if bounds.tags:
        conditions.append({"terms": {"tags": list(map(str, bounds.tags))}})
    return conditions
