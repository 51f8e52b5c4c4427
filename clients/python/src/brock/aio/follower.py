"""Reading a whole topic without a group."""

from __future__ import annotations

from collections.abc import AsyncIterator

from ..core.follower import BaseFollower
from ..models_gen import Record
from .client import Client
from .connections import EventLoop


class Follower(BaseFollower[Client]):
    """brock.Follower for asyncio. Its callbacks may be async."""

    _runtime = EventLoop()

    async def __aiter__(self) -> AsyncIterator[Record]:
        while record := await self._next():
            yield record
            self._handled += 1
