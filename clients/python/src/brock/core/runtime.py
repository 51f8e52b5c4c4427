"""What the shared rules need from threads or from an event loop."""

from __future__ import annotations

import inspect
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar, Union, cast

if TYPE_CHECKING:
    from ..aio.client import Client as AsyncClient
    from ..client import Client

    AnyClient = Union[Client, AsyncClient]

T = TypeVar("T")
C = TypeVar("C", bound="AnyClient")

Task = Callable[[], Coroutine[Any, Any, bool]]


class Runtime(ABC):
    @abstractmethod
    async def sleep(self, seconds: float) -> None: ...

    @abstractmethod
    def repeat(self, seconds: float, task: Task) -> Callable[[], object]:
        """Runs task in the background after each pause, for as long as it returns True. The result stops it."""

    def check(self, client: object) -> None:
        """Refuses a client of the other kind: a blocking one would freeze an event loop in silence."""
        if not isinstance(getattr(client, "_runtime", self), type(self)):
            raise TypeError("the classes of brock.aio need a brock.aio.Client, and those of brock a brock.Client")


class Threads(Runtime):
    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def repeat(self, seconds: float, task: Task) -> Callable[[], object]:
        stopped = threading.Event()

        def loop() -> None:
            while not stopped.wait(seconds) and run(task()):
                pass

        threading.Thread(target=loop, name="brock-heartbeat", daemon=True).start()
        return stopped.set


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    """Returns the result of a coroutine that never suspends."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        return cast(T, end.value)
    coroutine.close()
    raise TypeError("a blocking class was given an async function; use brock.aio")


async def resolved(result: Awaitable[T] | T) -> T:
    """Returns what a function gave, whether it blocks or is async."""
    if inspect.isawaitable(result):
        return cast(T, await result)
    return result
