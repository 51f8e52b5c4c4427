"""The client: the generated operations, and the few calls that need more than a template."""

from __future__ import annotations

from typing import BinaryIO

from . import errors
from .models_gen import RecordPlace
from .operations_gen import Operations


class Client(Operations):
    """Talks to one Brock server or cluster. It is safe for threads.

    It has a method for each route, and is what a Producer, Consumer or Follower is made from.
    Writes are retried under a random Idempotency-Key unless they are given one.
    """

    def backup(self, file: BinaryIO) -> None:
        """Streams a backup archive into file. After an exception, what it received is of no use."""
        self._call("GET", "/v1/backup", sink=file)

    def _produce_encoded(self, topic: str, records: list[bytes]) -> list[RecordPlace]:
        raw = ("application/json", b'{"records":[' + b",".join(records) + b"]}")
        answer = self._call(
            "POST", "/v1/topics/{topic}/records", path={"topic": topic}, headers={"Idempotency-Key": None}, raw=raw
        )
        result = self._decode(answer)
        if not isinstance(result, dict) or len(result.get("records", ())) != len(records):
            detail = f"the answer does not place {len(records)} records; check the URL and any proxy"
            raise errors.client_error(errors.OutcomeUnknown, detail)
        return list(result["records"])

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
