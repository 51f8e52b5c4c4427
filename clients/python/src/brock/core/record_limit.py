"""Refuses a record that its topic would refuse for its size, before it can fail a batch."""

from __future__ import annotations

import base64
from typing import TYPE_CHECKING

from ..errors import BrockError, TooLarge, client_error
from ..models_gen import RecordInput
from .runtime import resolved

if TYPE_CHECKING:
    from .runtime import AnyClient

# What a topic is taken to allow until it is asked, so that most producers never ask.
_SMALL_RECORD_BYTES = 8 << 10
# The most that any topic allows.
_LARGEST_RECORD_BYTES = 8 << 20
_MAX_KEY_BYTES = 32 << 10
_MAX_HEADERS = 128


class RecordLimit:
    def __init__(self, client: AnyClient, topic: str) -> None:
        self._client = client
        self._topic = topic
        # The size up to which a record passes without a look at the topic's settings.
        self._allowed_bytes = _SMALL_RECORD_BYTES

    def needs_check(self, record: RecordInput, line: bytes) -> bool:
        """line is the record's JSON, which is never shorter than what the server counts."""
        return len(line) > min(self._allowed_bytes, _MAX_KEY_BYTES) or len(record.get("headers", ())) > _MAX_HEADERS

    async def check(self, record: RecordInput, line: bytes) -> None:
        key_bytes = len(base64.b64decode(record.get("key_base64", ""))) + _text_bytes(record.get("key", ""))
        if key_bytes > _MAX_KEY_BYTES:
            raise client_error(TooLarge, f"the key is {key_bytes} bytes; the limit is {_MAX_KEY_BYTES}")
        headers = record.get("headers", {})
        if len(headers) > _MAX_HEADERS:
            raise client_error(TooLarge, f"the record has {len(headers)} headers; the limit is {_MAX_HEADERS}")
        if len(line) <= self._allowed_bytes:
            return
        size = key_bytes + self._value_bytes(record) + sum(_text_bytes(k) + _text_bytes(v) for k, v in headers.items())
        if size <= self._allowed_bytes:
            return
        # The topic is asked before each refusal, since its limit may have been raised.
        allowed = self._allowed_bytes = await self._look_up()
        if size > allowed:
            detail = f"the record is {size} bytes, over the max_record_bytes of topic {self._topic}, {allowed}"
            raise client_error(TooLarge, f"{detail}; make it smaller, or raise that setting")

    def forget(self) -> None:
        """Makes the next record ask the topic again."""
        self._allowed_bytes = 0

    def _value_bytes(self, record: RecordInput) -> int:
        if "value" in record:
            return len(self._client._encode(record["value"]))
        return len(base64.b64decode(record.get("value_base64", "")))

    async def _look_up(self) -> int:
        try:
            topic = await resolved(self._client.get_topic(self._topic))
        except BrockError as error:
            if error.retriable:
                raise
            # The first write may create the topic, or a proxy may pass only writes. The server is the judge then.
            return _LARGEST_RECORD_BYTES
        return topic.get("max_record_bytes", _LARGEST_RECORD_BYTES)


def _text_bytes(text: object) -> int:
    return len(str(text).encode(errors="replace"))
