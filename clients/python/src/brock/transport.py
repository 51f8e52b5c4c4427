"""Sends requests to one of several nodes, with timeouts and retries."""

from __future__ import annotations

import contextlib
import http.client
import itertools
import json
import logging
import random
import re
import secrets
import ssl
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, BinaryIO
from urllib.parse import quote, urlencode

from . import errors
from .connections import Node
from .records import decode, encode

log = logging.getLogger("brock")

# Separates two rounds of retries in the loops that never give up.
OUTAGE_PAUSE_SECONDS = 1.0

# Routes that may act twice if sent twice, so that an attempt that may have arrived is the last.
_ONCE_ONLY = re.compile(r"POST .*/(reset|tokens)|DELETE .*\{(topic|group|name|id)\}")
_NONE: Mapping[str, Any] = {}


@dataclass
class _Request:
    method: str
    target: str
    headers: dict[str, str]
    body: bytes | None
    wait_seconds: float
    sink: BinaryIO | None


@dataclass
class _Failure:
    error: errors.BrockError
    ambiguous: bool
    """The server may have acted on the request."""
    retry_after_seconds: float = 0


class Transport:
    def __init__(
        self,
        url: str | Sequence[str] = "http://127.0.0.1:7092",
        *,
        token: str | None = None,
        retry_for: float = 60,
        timeout: float = 30,
        decimals: bool = False,
        ssl_context: ssl.SSLContext | None = None,
    ) -> None:
        """Makes no request.

        Args:
            url: One node or several of one cluster. The client stays with one until it fails.
            token: Sent as a bearer token.
            retry_for: Seconds for which a call goes on starting new attempts after retriable failures.
                0 turns retries off. Keep it well under the topics' dedupe_window.
            timeout: Seconds that the server may be silent, on top of any wait that a request asks for.
            decimals: Read JSON fractions as Decimal, which keeps their digits, instead of float.
            ssl_context: For a private certificate authority.
        """
        self._nodes = [Node(u, ssl_context) for u in ([url] if isinstance(url, str) else url)]
        if not self._nodes:
            raise ValueError("url is an empty list")
        if token and not (token.isascii() and token.isprintable()):
            raise ValueError("the token is not plain ASCII; remove any line end from it")
        self._auth = {"Authorization": f"Bearer {token}"} if token else {}
        self._retry_for = retry_for
        self._timeout = timeout
        self._parse_float = Decimal if decimals else float
        self._turn = 0

    def close(self) -> None:
        """Closes idle connections."""
        for node in self._nodes:
            node.close()

    def _decode(self, answer: bytes) -> Any:
        try:
            return decode(answer, self._parse_float)
        except ValueError as cause:
            detail = "the answer is not JSON; check the URL and any proxy"
            raise errors.client_error(errors.OutcomeUnknown, detail) from cause

    def _call(
        self,
        method: str,
        route: str,
        *,
        path: Mapping[str, Any] = _NONE,
        query: Mapping[str, Any] = _NONE,
        headers: Mapping[str, str | None] = _NONE,
        body: Mapping[str, Any] | None = None,
        raw: tuple[str, bytes] | None = None,
        sink: BinaryIO | None = None,
    ) -> bytes:
        """Returns the answer's body, or copies it to sink. A route that takes an Idempotency-Key always gets one."""
        target = route.format_map({name: _segment(name, value) for name, value in path.items()})
        if given := {k: str(v).lower() if isinstance(v, bool) else v for k, v in _present(query).items()}:
            target += "?" + urlencode(given)
        request = _Request(method, target, {**_present(headers), **self._auth}, None, 0, sink)
        request.wait_seconds = _wait_seconds((body or query).get("wait"))
        if body is not None:
            raw = ("application/json", encode(_present(body)))
        if raw is not None:
            request.headers["Content-Type"], request.body = raw
        keyed = "Idempotency-Key" in headers
        if keyed:
            request.headers["Idempotency-Key"] = headers["Idempotency-Key"] or secrets.token_hex(16)
        once_only = bool(_ONCE_ONLY.fullmatch(f"{method} {route}"))
        return self._send(request, once_only=once_only, harmless=not (keyed or once_only))

    def _send(self, request: _Request, *, once_only: bool, harmless: bool) -> bytes:
        ambiguous = False
        deadline = None
        # A process that was suspended must not repeat a write after the server has forgotten its key.
        # Only the wall clock counts a machine's sleep.
        last_repeat = time.time() + self._timeout + self._retry_for
        for tries in itertools.count():
            turn = self._turn
            result = self._attempt(self._nodes[turn % len(self._nodes)], request)
            if isinstance(result, bytes):
                return result
            error = result.error
            ambiguous = ambiguous or result.ambiguous
            deadline = deadline or time.monotonic() + self._retry_for
            if error.retriable and self._turn == turn:
                self._turn = turn + 1
            if not error.retriable or time.monotonic() >= deadline or (ambiguous and once_only):
                break
            log.info("retrying: %s", error)
            # Every node gets its turn before the client backs off.
            if (tries + 1) % len(self._nodes) == 0:
                backoff = 0.05 * 2 ** min(tries // len(self._nodes), 5)
                time.sleep(max(result.retry_after_seconds, backoff * random.uniform(0.5, 1)))
            if ambiguous and not harmless and time.time() > last_repeat:
                break
        if ambiguous and not harmless:
            detail = f"the request may or may not have taken effect: {error}"
            unknown = errors.client_error(errors.OutcomeUnknown, detail, error.status)
            unknown.retriable = not isinstance(error, errors.Internal)
            raise unknown from error
        raise error

    def _attempt(self, node: Node, request: _Request) -> bytes | _Failure:
        try:
            connection = node.connect()
        except OSError as cause:
            return _network_failure(node, cause, ambiguous=False)
        streaming = False
        try:
            connection.sock.settimeout(self._timeout + request.wait_seconds)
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
            return _network_failure(node, cause, ambiguous=True)
        if response.status // 100 == 2:
            node.release(connection)
            return answer
        connection.close()
        return _answer_failure(node, response, answer)


def _network_failure(node: Node, cause: BaseException, *, ambiguous: bool) -> _Failure:
    error = errors.client_error(errors.Unavailable, f"request to {node.url} failed: {cause}")
    error.__cause__ = cause
    error.retriable = not isinstance(cause, ssl.SSLCertVerificationError)
    return _Failure(error, ambiguous)


def _answer_failure(node: Node, response: http.client.HTTPResponse, answer: bytes) -> _Failure:
    status = response.status
    retry_after = response.getheader("Retry-After", "")
    seconds = min(int(retry_after), 30) if retry_after.isdecimal() else 0
    try:
        error = errors.from_problem(json.loads(answer))
    except (ValueError, KeyError, TypeError):
        kind = errors.Unavailable if status >= 500 or status == 429 else errors.InvalidRequest
        detail = f"{node.url} answered HTTP {status} without a Brock problem; check the URL and any proxy"
        return _Failure(errors.client_error(kind, detail, status), status >= 500, seconds)
    return _Failure(error, isinstance(error, (errors.OutcomeUnknown, errors.Internal)), seconds)


def _present(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _segment(name: str, value: object) -> str:
    """Refuses the names that would address another route once in a path."""
    if value in ("", ".", "..", None):
        detail = f"{name} cannot be {value!r}; use 1 to 249 letters, digits, dots, underscores and hyphens"
        raise errors.client_error(errors.InvalidRequest, detail)
    return quote(str(value), safe="")


def _wait_seconds(wait: object) -> float:
    if wait is None:
        return 0
    if match := re.fullmatch(r"(\d+)(ms|s)", str(wait)):
        return int(match[1]) / (1000 if match[2] == "ms" else 1)
    return 300  # The server knows more units, and allows no longer wait.


def duration(seconds: float) -> str:
    """Writes seconds as the API's duration."""
    return f"{round(seconds * 1000)}ms"
