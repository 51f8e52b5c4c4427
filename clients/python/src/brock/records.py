"""Records as Python values, and their JSON."""

from __future__ import annotations

import base64
import contextlib
import json
import re
import secrets
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from .models_gen import QueueRecord, Record, RecordInput

# The json module cannot write a number from its text, so a Decimal passes through it as a string with this prefix.
_MARK = secrets.token_hex(16)
_MARKED = re.compile(f'"{_MARK}([^"]+)"')


class Encoder:
    """Writes JSON. hook is asked first about a value that the json module does not know, unless it is a Decimal."""

    def __init__(self, hook: Callable[[Any], object] | None = None) -> None:
        self._hook = hook
        self._json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=self._convert)

    def __call__(self, value: object) -> bytes:
        text = self._json.encode(value)
        # A lone surrogate, which a fetched value may hold, goes back as the escape that it came as.
        return (_MARKED.sub(r"\1", text) if _MARK in text else text).encode(errors="backslashreplace")

    def _convert(self, value: object) -> object:
        if isinstance(value, Decimal) and value.is_finite():
            return _MARK + str(value)
        if self._hook:
            with contextlib.suppress(TypeError):
                return self._hook(value)
        if isinstance(value, (date, time)):
            return value.isoformat()
        if isinstance(value, UUID):
            return str(value)
        if isinstance(value, bytes):
            hint = "brock.record() takes bytes as a whole key or value"
        else:
            hint = "convert it, or give the Client a json_default that does"
        raise TypeError(f"JSON cannot hold this {type(value).__name__}; {hint}")


encode = Encoder()


def decode(text: bytes, parse_float: Callable[[str], object]) -> Any:
    try:
        return json.loads(text, parse_float=parse_float)
    except ValueError:
        # Python refuses an int of thousands of digits, and one such record must not stop its readers.
        return json.loads(text, parse_float=parse_float, parse_int=_int_or_decimal)


def _int_or_decimal(digits: str) -> int | Decimal:
    try:
        return int(digits)
    except ValueError:
        return Decimal(digits)


def record(
    value: object = None,
    *,
    key: str | bytes | UUID | None = None,
    headers: dict[str, str] | None = None,
    timestamp: datetime | None = None,
    partition: int | None = None,
    tombstone: bool = False,
) -> RecordInput:
    """Builds a record to store. A key or value of bytes is sent as base64, and any other value as JSON."""
    if (value is None) != tombstone:
        raise ValueError("give either a value other than None, or tombstone=True to delete a key")
    r: RecordInput = {}
    if isinstance(key, bytes):
        r["key_base64"] = base64.b64encode(key).decode()
    elif isinstance(key, UUID):
        r["key"] = str(key)
    elif key is not None:
        r["key"] = key
    if tombstone:
        r["tombstone"] = True
    elif isinstance(value, (bytes, bytearray)):
        r["value_base64"] = base64.b64encode(value).decode()
    else:
        r["value"] = value
    if headers:
        r["headers"] = headers
    if timestamp is not None:
        if timestamp.utcoffset() is None:
            raise ValueError("the timestamp has no time zone; give it a tzinfo")
        r["timestamp"] = timestamp.isoformat(timespec="milliseconds")
    if partition is not None:
        r["partition"] = partition
    return r


def key_bytes(r: Record | QueueRecord) -> bytes | None:
    """The record's key as bytes, or None if it has none."""
    if "key_base64" in r:
        return base64.b64decode(r["key_base64"])
    return r["key"].encode() if "key" in r else None


def value_bytes(r: Record | QueueRecord) -> bytes | None:
    """The record's binary value, or its JSON value written out again, or None for a tombstone."""
    if "value_base64" in r:
        return base64.b64decode(r["value_base64"])
    return encode(r["value"]) if "value" in r else None
