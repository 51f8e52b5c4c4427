"""Kept-alive connections to one node."""

from __future__ import annotations

import contextlib
import http.client
import os
import selectors
import ssl
from urllib.parse import urlsplit

_MAX_IDLE = 16
_CONNECT_TIMEOUT_SECONDS = 5.0


class Node:
    """A node's address and its idle connections. It is safe for threads."""

    def __init__(self, url: str, ssl_context: ssl.SSLContext | None) -> None:
        self.url = url.rstrip("/")
        parts = urlsplit(self.url)
        if "@" in parts.netloc:
            raise ValueError("a server URL cannot hold a password; use the token argument")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError(f"{url!r} is not a server URL such as http://127.0.0.1:7092")
        self.prefix = parts.path
        self._host = parts.hostname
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
                self._host, self._port, timeout=_CONNECT_TIMEOUT_SECONDS, context=self._ssl_context
            )
        else:
            connection = http.client.HTTPConnection(self._host, self._port, timeout=_CONNECT_TIMEOUT_SECONDS)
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
