"""The benchmark's libraries, and the reader who keeps changing one."""

from collections import deque
from collections.abc import Sequence
from random import Random

from nextpaper import limits
from nextpaper.api import Recommender
from nextpaper.v1 import recommender_pb2 as pb
from nextpaper.v1.paper_pb2 import Paper

USER = "speed"
QUERIES = ["protein folding", "federated learning with privacy", "dark matter halos", "parsing"]


async def related(recommender: Recommender, size: int) -> list[str]:
    """Papers on a few subjects, as a real library's are, in a shuffled order."""
    ids: dict[str, None] = {}
    for query in QUERIES[:2]:
        request = pb.SearchRequest(query=query, page_size=min(size // 2, limits.PAGE_SIZE))
        ids |= dict.fromkeys(r.paper.id for r in (await recommender.search(request)).results)
    rng = Random(0)
    while len(ids) < size:
        near = pb.FindSimilarRequest(paper_ids=[rng.choice(list(ids))], page_size=limits.PAGE_SIZE)
        ids |= dict.fromkeys(r.paper.id for r in (await recommender.find_similar(near)).results)
    return rng.sample(list(ids)[:size], size)


async def give_library(recommender: Recommender, user: str, ids: Sequence[str]) -> None:
    for start in range(0, len(ids), limits.BATCH):
        entries = [pb.LibraryEntry(paper=Paper(id=id)) for id in ids[start : start + limits.BATCH]]
        await recommender.import_library(pb.ImportLibraryRequest(user_id=user, entries=entries))


class Reader:
    """Saves a new paper and forgets the oldest, so that the library changes but keeps its size."""

    def __init__(self, recommender: Recommender, size: int) -> None:
        self._recommender = recommender
        self._size = size
        self._papers: deque[str] = deque()

    @property
    def library(self) -> list[str]:
        return list(self._papers)[: self._size]

    async def start(self, saves: int) -> None:
        self._papers.extend(await related(self._recommender, self._size + saves))
        await self._recommender.delete_user(pb.DeleteUserRequest(user_id=USER))
        await give_library(self._recommender, USER, self.library)

    async def save(self) -> None:
        for place, state in (self._size, pb.STATE_SAVED), (0, pb.STATE_FORGOTTEN):
            await self._recommender.record_feedback(
                pb.RecordFeedbackRequest(user_id=USER, paper_ids=[self._papers[place]], state=state)
            )
        self._papers.rotate(-1)

    async def recommend(self) -> None:
        reply = await self._recommender.recommend(pb.RecommendRequest(user_id=USER))
        if reply.degraded or not reply.personal:
            raise SystemExit(f"a miss: the reply was made without {list(reply.degraded)}")
