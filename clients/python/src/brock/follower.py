"""Reading a whole topic without a group."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterator

from .client import Client
from .errors import BrockError, OffsetExpired
from .models_gen import Record, TopicPage
from .transport import OUTAGE_PAUSE_SECONDS, duration, log


class Follower:
    """Iterates over a topic, keeping each partition's order.

    Once a server has answered, it rides out outages of any length. A later loop goes on with the record
    at which the last was left.
    """

    def __init__(
        self,
        client: Client,
        topic: str,
        *,
        from_: str | None = None,
        cursor: str | None = None,
        limit: int | None = None,
        max_bytes: int | None = None,
        wait: float = 5,
        until_caught_up: bool = False,
        on_expired: Callable[[OffsetExpired], None] | None = None,
    ) -> None:
        """Makes no request.

        Args:
            from_: "earliest" (the default), "latest", an RFC 3339 time, or a negative duration such as "-15m".
            cursor: A saved cursor attribute. It wins over from_.
            limit: The most records in one page.
            max_bytes: The most bytes in one page.
            wait: Seconds that each request waits for a record, and so how long stop may take.
            until_caught_up: End at the end of the topic, instead of waiting for more.
            on_expired: If set, records that retention took before they were read are reported here and
                passed over. Otherwise they raise OffsetExpired.
        """
        self.cursor = cursor
        """A place to resume from that skips no unhandled record. It moves a page at a time."""
        self._request = functools.partial(client.fetch_topic, topic, max_bytes=max_bytes)
        self._from = from_
        self._limit = limit
        self._wait = None if until_caught_up else duration(wait)
        self._until_caught_up = until_caught_up
        self._on_expired = on_expired
        # The page after the cursor, of whose records the first _handled are done.
        self._page: TopicPage | None = None
        self._handled = 0
        self._reached = False
        self._stopped = threading.Event()

    def stop(self) -> None:
        """Ends the loop after the current record or request. It may be called from any thread."""
        self._stopped.set()

    def __iter__(self) -> Iterator[Record]:
        while not self._stopped.is_set():
            page = self._page = self._page or self._fetch()
            if page is None:
                continue
            if self._handled < len(page["records"]):
                yield page["records"][self._handled]
                self._handled += 1
            if self._handled == len(page["records"]):
                self.cursor, self._page, self._handled = page["cursor"], None, 0
                if page["caught_up"] and self._until_caught_up:
                    return

    def _fetch(self) -> TopicPage | None:
        """Returns no page if it is worth calling again."""
        try:
            if self.cursor:
                page = self._request(cursor=self.cursor, limit=self._limit, wait=self._wait)
            else:
                # "-15m" means another place later on, so it must give way to a cursor as soon as a record is handled.
                limit = 1 if (self._from or "").startswith("-") else self._limit
                # No wait: repeating a broken one at "latest" would skip what came in between.
                page = self._request(from_=self._from, limit=limit)
        except BrockError as error:
            if isinstance(error, OffsetExpired) and self._on_expired and "cursor" in error.problem:
                self._on_expired(error)
                self.cursor = error.problem["cursor"]
            elif self._reached and error.retriable:
                log.warning("still trying: %s", error)
                self._stopped.wait(OUTAGE_PAUSE_SECONDS)
            else:
                raise
            return None
        self._reached = True
        if not page["records"] and page.get("unavailable"):
            self._stopped.wait(OUTAGE_PAUSE_SECONDS)
        return page
