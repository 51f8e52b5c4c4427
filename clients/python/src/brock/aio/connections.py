"""The asyncio client's I/O, on aiohttp."""

from __future__ import annotations

import asyncio
import io
from collections.abc import Callable

import aiohttp
import yarl

from ..core.runtime import Runtime, Task
from ..transport import CONNECT_TIMEOUT_SECONDS, Failure, Request, Transport, answer_failure, network_failure


class EventLoop(Runtime):
    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    def repeat(self, seconds: float, task: Task) -> Callable[[], object]:
        async def loop() -> None:
            await asyncio.sleep(seconds)
            while await task():
                await asyncio.sleep(seconds)

        return asyncio.create_task(loop(), name="brock-heartbeat").cancel


class AsyncTransport(Transport):
    _runtime = EventLoop()

    def _prepare(self) -> None:
        # Connections belong to the event loop that made them.
        self._sessions: dict[asyncio.AbstractEventLoop, aiohttp.ClientSession] = {}

    async def close(self) -> None:
        """Closes the connections of this event loop."""
        session = self._sessions.pop(asyncio.get_running_loop(), None)
        if session:
            await session.close()

    def _session(self) -> aiohttp.ClientSession:
        loop = asyncio.get_running_loop()
        if loop not in self._sessions:
            self._sessions = {other: session for other, session in self._sessions.items() if not other.is_closed()}
            self._sessions[loop] = aiohttp.ClientSession(
                # Under a limit on connections, long polls would hold up heartbeats and writes.
                connector=aiohttp.TCPConnector(limit=0, ssl=self._ssl_context or True),
                cookie_jar=aiohttp.DummyCookieJar(),
                middlewares=(_send_once,),
            )
        return self._sessions[loop]

    async def _attempt(self, url: str, request: Request) -> bytes | Failure:
        # A stream may take any time, as long as it keeps coming.
        total_seconds = request.timeout_seconds if request.sink is None else None
        timeout = aiohttp.ClientTimeout(
            total=total_seconds, connect=CONNECT_TIMEOUT_SECONDS, sock_read=request.timeout_seconds
        )
        streaming = False
        try:
            async with self._session().request(
                request.method,
                yarl.URL(str(yarl.URL(url)).rstrip("/") + request.target, encoded=True),
                headers=request.headers,
                # From a file, a large body is written in pieces, with turns for other tasks in between.
                data=None if request.body is None else io.BytesIO(request.body),
                allow_redirects=False,
                timeout=timeout,
            ) as response:
                if request.sink is not None and response.status == 200:
                    streaming = True
                    async for chunk in response.content.iter_chunked(1 << 20):
                        await asyncio.to_thread(request.sink.write, chunk)
                answer = await response.read()
        except aiohttp.ClientConnectorCertificateError as cause:
            return network_failure(url, cause.certificate_error, ambiguous=False)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as cause:
            return network_failure(url, cause, ambiguous=False)
        except (aiohttp.ClientError, asyncio.TimeoutError, OSError) as cause:
            # What a sink has received cannot be taken back, so a stream is not retried.
            if streaming:
                raise
            return network_failure(url, cause, ambiguous=True)
        if response.status // 100 == 2:
            return answer
        return answer_failure(url, response.status, response.headers.get("Retry-After", ""), answer)


async def _send_once(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """Hides the errors after which aiohttp would repeat a PUT or a DELETE by itself, though it may have arrived."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as cause:
        raise aiohttp.ClientConnectionError(str(cause)) from cause
