"""The rules of reading a whole topic without a group."""

from __future__ import annotations

import base64
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Generic

from ..errors import BrockError, OffsetExpired
from ..models_gen import Record, TopicPage
from ..transport import OUTAGE_PAUSE_SECONDS, duration, log
from .runtime import C, Runtime, resolved

if TYPE_CHECKING:
    from .runtime import AnyClient


class BaseFollower(Generic[C]):
    _runtime: ClassVar[Runtime]

    def __init__(
        self,
        client: C,
        topic: str,
        *,
        from_: str | None = None,
        cursor: str | None = None,
        offsets: str | None = None,
        until: str | None = None,
        clock: str | None = None,
        key: str | bytes | None = None,
        contains: str | bytes | None = None,
        match: str | dict[str, Any] | list[Any] | None = None,
        limit: int | None = None,
        max_bytes: int | None = None,
        wait: float = 5,
        until_caught_up: bool = False,
        on_expired: Callable[[OffsetExpired], object] | None = None,
        on_caught_up: Callable[[], object] | None = None,
    ) -> None:
        """Makes no request.

        Args:
            from_: "earliest" (the default), "latest", an RFC 3339 time, or a negative duration such as "-15m".
            cursor: A saved cursor attribute. It wins over from_.
            offsets: Where to start, as "0:17,1:4". Other partitions start at from_.
            until: Where the loop ends, written as from_ is. Give it, and any filter, again with a saved cursor.
            clock: Which time from_ and until mean: "record" (the default) for the timestamp, or "stored".
            key: Only the records of this key.
            contains: Only records whose stored value has these bytes.
            match: Only values that contain this, such as {"status": "paid"}. A str is taken as JSON text.
            limit: The most records in one page.
            max_bytes: The most bytes in one page.
            wait: Seconds that each request waits for a record, and so how long stop may take.
            until_caught_up: End at the end of the topic, instead of waiting for more.
            on_expired: If set, records that retention took before they were read are reported here and
                passed over. Otherwise they raise OffsetExpired.
            on_caught_up: Called once every record up to the end of the topic has been handled, and again
                whenever the follower gets there after falling behind.
        """
        self._runtime.check(client)
        self.cursor = cursor
        """A place to resume from that skips no unhandled record. It moves a page at a time."""
        self._client: AnyClient = client
        self._topic = topic
        self._every_page: dict[str, Any] = {
            "key": None if isinstance(key, bytes) else key,
            "key_base64": base64.b64encode(key).decode() if isinstance(key, bytes) else None,
            "contains": contains,
            "match": match,
            "until": until,
            "clock": clock,
            "max_bytes": max_bytes,
        }
        self._offsets = offsets
        self._from = from_
        self._limit = limit
        self._wait = wait
        self._until_caught_up = until_caught_up or until is not None
        self._on_expired = on_expired
        self._on_caught_up = on_caught_up
        # The page after the cursor, of whose records the first _handled are done.
        self._page: TopicPage | None = None
        self._handled = 0
        self._reached = False
        self._caught_up = False
        self._stopped = False

    def stop(self) -> None:
        """Ends the loop after the current record or request. It may be called from any thread or a signal handler."""
        self._stopped = True

    async def _next(self) -> Record | None:
        """Returns the first unhandled record, or None at the end of the loop."""
        while True:
            if self._page and self._handled == len(self._page["records"]):
                await self._finish(self._page)
                if self._caught_up and self._until_caught_up:
                    return None
            if self._stopped:
                return None
            if self._page:
                return self._page["records"][self._handled]
            self._page = await self._fetch()

    async def _finish(self, page: TopicPage) -> None:
        was_behind = not self._caught_up
        self.cursor = page["cursor"]
        self._caught_up = page["caught_up"]
        self._page, self._handled = None, 0
        if was_behind and self._caught_up and self._on_caught_up:
            await resolved(self._on_caught_up())

    async def _fetch(self) -> TopicPage | None:
        """Returns no page if it is worth calling again."""
        try:
            page = await self._request()
        except BrockError as error:
            if isinstance(error, OffsetExpired) and self._on_expired and "cursor" in error.problem:
                await resolved(self._on_expired(error))
                self.cursor = error.problem["cursor"]
            elif self._reached and error.retriable:
                log.warning("still trying: %s", error)
                await self._runtime.sleep(OUTAGE_PAUSE_SECONDS)
            else:
                raise
            return None
        self._reached = True
        if not page["records"] and page.get("unavailable"):
            await self._runtime.sleep(OUTAGE_PAUSE_SECONDS)
        return page

    async def _request(self) -> TopicPage:
        fetch, topic = self._client.fetch_topic, self._topic
        if not self.cursor:
            # "-15m" means another place later on, so it must give way to a cursor as soon as a record is handled.
            limit = 1 if (self._from or "").startswith("-") else self._limit
            # No wait: repeating a broken one at "latest" would skip what came in between.
            return await resolved(
                fetch(topic, from_=self._from, offsets=self._offsets, limit=limit, **self._every_page)
            )
        # On a quiet topic, a wait would hold back the news that this is the end.
        seeking_end = self._until_caught_up or (self._on_caught_up is not None and not self._caught_up)
        wait = None if seeking_end else duration(self._wait)
        began = time.monotonic()
        page = await resolved(fetch(topic, cursor=self.cursor, limit=self._limit, wait=wait, **self._every_page))
        # A cursor that has reached its until does not wait, and asking again at once would spin.
        if wait and page["cursor"] == self.cursor and time.monotonic() - began < self._wait / 2:
            await self._runtime.sleep(min(self._wait, OUTAGE_PAUSE_SECONDS))
        return page
