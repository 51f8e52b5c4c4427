"""The client: the generated operations, and the few calls that need more than a template."""

from __future__ import annotations

from typing import BinaryIO

from .operations_gen import Operations


class Client(Operations):
    """brock.Client for asyncio. It may be made before the event loop runs. Close it before that loop ends.

    A write that is cancelled may still take effect.
    """

    async def backup(self, file: BinaryIO) -> None:
        """Streams a backup archive into file. After an exception, what it received is of no use."""
        await self._call("GET", "/v1/backup", sink=file)

    async def __aenter__(self) -> Client:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
