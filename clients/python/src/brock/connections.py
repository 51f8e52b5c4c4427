"""The blocking client's I/O: kept-alive connections of the standard library."""

from __future__ import annotations

import contextlib
import http.client
import os
import selectors
import ssl
from typing import Any
from urllib.parse import urlsplit

from .core.runtime import Threads, run
from .transport import CONNECT_TIMEOUT_SECONDS, Failure, Request, Transport, answer_failure, network_failure

_MAX_IDLE = 16


class BlockingTransport(Transport):
    _runtime = Threads()

    def _prepare(self) -> None:
        self._nodes = {url: Node(url, self._ssl_context) for url in self._urls}

    def close(self) -> None:
        """Closes idle connections."""
        for node in self._nodes.values():
            node.close()

    def _call_blocking(self, method: str, route: str, **parts: Any) -> bytes:
        return run(self._call(method, route, **parts))

    async def _attempt(self, url: str, request: Request) -> bytes | Failure:
        node = self._nodes[url]
        try:
            connection = node.connect()
        except OSError as cause:
            return network_failure(url, cause, ambiguous=False)
        streaming = False
        try:
            connection.sock.settimeout(request.timeout_seconds)
            # A server that refuses a large body stops reading it, and its answer says why.
            with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                connection.request(request.method, node.prefix + request.target, request.body, request.headers)
            response = connection.getresponse()
            if request.sink is not None and response.status == 200:
                streaming = True
                while chunk := response.read(1 << 20):
                    request.sink.write(chunk)
                if response.length:
                    raise http.client.IncompleteRead(b"", response.length)
            answer = response.read()
        except BaseException as cause:
            connection.close()
            # What a sink has received cannot be taken back, so a stream is not retried.
            if streaming or not isinstance(cause, (OSError, http.client.HTTPException)):
                raise
            return network_failure(url, cause, ambiguous=True)
        if response.status // 100 == 2:
            node.release(connection)
            return answer
        connection.close()
        return answer_failure(url, response.status, response.getheader("Retry-After", ""), answer)


class Node:
    """A node's address and its idle connections. It is safe for threads."""

    def __init__(self, url: str, ssl_context: ssl.SSLContext | None) -> None:
        parts = urlsplit(url)
        self.prefix = parts.path
        self._host = parts.hostname or ""
        self._port = parts.port or (443 if parts.scheme == "https" else 80)
        self._ssl_context = (ssl_context or ssl.create_default_context()) if parts.scheme == "https" else None
        self._idle: list[http.client.HTTPConnection] = []
        self._pid = os.getpid()

    def connect(self) -> http.client.HTTPConnection:
        """Returns an open connection. If this raises, nothing has been sent."""
        if self._pid != os.getpid():
            # A forked child that shared its parent's sockets would read the parent's answers.
            self._idle, self._pid = [], os.getpid()
        with contextlib.suppress(IndexError):
            while _closed_by_server(connection := self._idle.pop()):
                connection.close()
            return connection
        if self._ssl_context:
            connection = http.client.HTTPSConnection(
                self._host, self._port, timeout=CONNECT_TIMEOUT_SECONDS, context=self._ssl_context
            )
        else:
            connection = http.client.HTTPConnection(self._host, self._port, timeout=CONNECT_TIMEOUT_SECONDS)
        connection.connect()
        return connection

    def release(self, connection: http.client.HTTPConnection) -> None:
        """Takes back a connection whose answer has been read to its end."""
        if connection.sock is not None and len(self._idle) < _MAX_IDLE:
            self._idle.append(connection)
        else:
            connection.close()

    def close(self) -> None:
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()


def _closed_by_server(connection: http.client.HTTPConnection) -> bool:
    with selectors.DefaultSelector() as selector:
        selector.register(connection.sock, selectors.EVENT_READ)
        return bool(selector.select(0))
