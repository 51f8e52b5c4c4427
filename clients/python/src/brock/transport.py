"""Builds requests and retries them over several nodes. The blocking and the asyncio client each add their I/O."""

from __future__ import annotations

import itertools
import json
import logging
import random
import re
import secrets
import ssl
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, BinaryIO, ClassVar
from urllib.parse import quote, urlencode, urlsplit

from . import errors
from .core.runtime import Runtime
from .models_gen import RecordPlace
from .records import Encoder, decode

log = logging.getLogger("brock")

# Separates two rounds of retries in the loops that never give up.
OUTAGE_PAUSE_SECONDS = 1.0
CONNECT_TIMEOUT_SECONDS = 5.0

# Routes that may act twice if sent twice, so that an attempt that may have arrived is the last.
_ONCE_ONLY = re.compile(
    r"POST .*/(reset|redrive|tokens)|DELETE .*\{(topic|group|queue|hook|name|id)\}|DELETE .*\{topic\}/records"
)
_NONE: Mapping[str, Any] = {}
# What a status means that comes without a problem.
_PROXY_ERRORS: Mapping[int, type[errors.BrockError]] = {
    408: errors.RequestTimeout,
    413: errors.TooLarge,
    429: errors.Unavailable,
}


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str]
    body: bytes | None
    timeout_seconds: float
    sink: BinaryIO | None


@dataclass
class Failure:
    error: errors.BrockError
    ambiguous: bool
    """The server may have acted on the request."""
    retry_after_seconds: float = 0


class Transport(ABC):
    _runtime: ClassVar[Runtime]

    def __init__(
        self,
        url: str | Sequence[str] = "http://127.0.0.1:7092",
        *,
        token: str | None = None,
        retry_for: float = 60,
        timeout: float = 30,
        decimals: bool = False,
        ssl_context: ssl.SSLContext | None = None,
        json_default: Callable[[Any], object] | None = None,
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
            json_default: Turns a value that JSON cannot hold into one that it can, as the default of json.dumps
                does. If it raises TypeError, a date or time becomes ISO 8601 text, and a UUID its text.
        """
        self._urls = [_checked_url(u) for u in ([url] if isinstance(url, str) else url)]
        if not self._urls:
            raise ValueError("url is an empty list")
        if token and not (token.isascii() and token.isprintable()):
            raise ValueError("the token is not plain ASCII; remove any line end from it")
        self._auth = {"Authorization": f"Bearer {token}"} if token else {}
        self._retry_for = retry_for
        self._timeout = timeout
        self._parse_float = Decimal if decimals else float
        self._ssl_context = ssl_context
        self._encode = Encoder(json_default)
        self._turn = 0
        self._prepare()

    @abstractmethod
    def _prepare(self) -> None:
        """Sets up the state for _attempt, without any I/O."""

    @abstractmethod
    async def _attempt(self, url: str, request: Request) -> bytes | Failure:
        """Sends a request once, to one node. It must not repeat it, nor follow a redirect."""

    async def _produce_encoded(self, topic: str, records: list[bytes]) -> list[RecordPlace]:
        raw = ("application/json", b'{"records":[' + b",".join(records) + b"]}")
        answer = await self._call(
            "POST", "/v1/topics/{topic}/records", path={"topic": topic}, headers={"Idempotency-Key": None}, raw=raw
        )
        result = self._decode(answer)
        if not isinstance(result, dict) or len(result.get("records", ())) != len(records):
            detail = f"the answer does not place {len(records)} records; check the URL and any proxy"
            raise errors.client_error(errors.OutcomeUnknown, detail)
        return list(result["records"])

    def _decode(self, answer: bytes) -> Any:
        try:
            return decode(answer, self._parse_float)
        except ValueError as cause:
            detail = "the answer is not JSON; check the URL and any proxy"
            raise errors.client_error(errors.OutcomeUnknown, detail) from cause

    async def _call(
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
        if isinstance(query.get("match"), (dict, list)):
            query = {**query, "match": self._encode(query["match"])}
        target = route.format_map({name: _segment(name, value) for name, value in path.items()})
        if given := {k: str(v).lower() if isinstance(v, bool) else v for k, v in _present(query).items()}:
            target += "?" + urlencode(given)
        timeout_seconds = self._timeout + _wait_seconds((body or query).get("wait"))
        request = Request(method, target, {**_present(headers), **self._auth}, None, timeout_seconds, sink)
        if body is not None:
            raw = ("application/json", self._encode(_present(body)))
        if raw is not None:
            request.headers["Content-Type"], request.body = raw
        keyed = "Idempotency-Key" in headers
        if keyed:
            request.headers["Idempotency-Key"] = headers["Idempotency-Key"] or secrets.token_hex(16)
        # A second rotation would drop the secret that the endpoint still has.
        rotates = body is not None and (body.get("push") or {}).get("rotate_secret")
        once_only = bool(rotates or _ONCE_ONLY.fullmatch(f"{method} {route}"))
        return await self._send(request, once_only=once_only, harmless=not (keyed or once_only))

    async def _send(self, request: Request, *, once_only: bool, harmless: bool) -> bytes:
        ambiguous = False
        deadline = None
        # A process that was suspended must not repeat a write after the server has forgotten its key.
        # Only the wall clock counts a machine's sleep.
        last_repeat = time.time() + self._timeout + self._retry_for
        for tries in itertools.count():
            turn = self._turn
            result = await self._attempt(self._urls[turn % len(self._urls)], request)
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
            if (tries + 1) % len(self._urls) == 0:
                backoff = 0.05 * 2 ** min(tries // len(self._urls), 5)
                await self._runtime.sleep(max(result.retry_after_seconds, backoff * random.uniform(0.5, 1)))
            if ambiguous and not harmless and time.time() > last_repeat:
                break
        if ambiguous and not harmless:
            detail = f"the request may or may not have taken effect: {error}"
            unknown = errors.client_error(errors.OutcomeUnknown, detail, error.status)
            unknown.retriable = not isinstance(error, errors.Internal)
            raise unknown from error
        raise error


def _checked_url(url: str) -> str:
    parts = urlsplit(url)
    if "@" in parts.netloc:
        raise ValueError("a server URL cannot hold a password; use the token argument")
    _ = parts.port  # It raises ValueError if it is no number.
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError(f"{url!r} is not a server URL such as http://127.0.0.1:7092")
    return url.rstrip("/")


def network_failure(url: str, cause: BaseException, *, ambiguous: bool) -> Failure:
    error = errors.client_error(errors.Unavailable, f"request to {url} failed: {str(cause) or type(cause).__name__}")
    error.__cause__ = cause
    error.retriable = not isinstance(cause, ssl.SSLCertVerificationError)
    return Failure(error, ambiguous)


def answer_failure(url: str, status: int, retry_after: str, answer: bytes) -> Failure:
    seconds = min(int(retry_after), 30) if retry_after.isdecimal() else 0
    try:
        error = errors.from_problem(json.loads(answer))
    except (ValueError, KeyError, TypeError):
        kind = errors.Unavailable if status >= 500 else _PROXY_ERRORS.get(status, errors.InvalidRequest)
        detail = f"{url} answered HTTP {status} without a Brock problem; check the URL and any proxy"
        return Failure(errors.client_error(kind, detail, status), status >= 500, seconds)
    return Failure(error, isinstance(error, (errors.OutcomeUnknown, errors.Internal)), seconds)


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
