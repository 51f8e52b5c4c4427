"""Reading as a member of a group."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable

from ..core.consumer import BaseConsumer
from ..models_gen import Record, TopicRecords
from .client import Client
from .connections import EventLoop


class Consumer(BaseConsumer[Client]):
    """brock.Consumer for asyncio. It is for one task, which may be cancelled. Its callbacks may be async."""

    _runtime = EventLoop()

    async def __aiter__(self) -> AsyncIterator[Record]:
        """The record at which the loop is left, in whatever way, is not committed unless commit is called."""
        while current := await self._fill():
            yield current.give()
            current.mark_handled()

    async def transform(
        self, convert: Callable[[list[Record]], list[TopicRecords] | Awaitable[list[TopicRecords]]]
    ) -> None:
        """Turns the group's records into other records exactly once, until stop is called or something raises."""
        await self._transform(convert)

    async def commit(self) -> None:
        """Commits every record given so far, the current one included."""
        await self._commit()

    async def close(self) -> None:
        """Commits the handled records and leaves the group."""
        await self._close()

    async def __aenter__(self) -> Consumer:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
