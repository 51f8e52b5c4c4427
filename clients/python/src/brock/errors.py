"""An exception for each problem code. A code that this version does not know raises BrockError itself."""

from __future__ import annotations

import functools

from .models_gen import Problem


class BrockError(Exception):
    """A failed request: the server's problem, or one that the client made in its place.

    A write raises OutcomeUnknown if any of its attempts may have taken effect, and the last attempt's
    error is then the cause. After any other BrockError, the call stored no record.
    """

    code = ""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem
        """The whole problem, with any figures such as log_start_offset."""
        self.code = problem["code"]
        self.status = problem.get("status", 0)
        """The HTTP status, or 0 if no server answered."""
        self.retriable = problem.get("retriable", False)

    def __str__(self) -> str:
        return f"{self.problem.get('detail')} ({self.code})"


class InvalidRequest(BrockError):
    code = "invalid_request"


class Unauthenticated(BrockError):
    code = "unauthenticated"


class Forbidden(BrockError):
    code = "forbidden"


class TopicNotFound(BrockError):
    code = "topic_not_found"


class PartitionNotFound(BrockError):
    code = "partition_not_found"


class RecordNotFound(BrockError):
    code = "record_not_found"


class GroupNotFound(BrockError):
    code = "group_not_found"


class QueueNotFound(BrockError):
    code = "queue_not_found"


class HookNotFound(BrockError):
    code = "hook_not_found"


class NotFound(BrockError):
    code = "not_found"


class MethodNotAllowed(BrockError):
    code = "method_not_allowed"


class RequestTimeout(BrockError):
    code = "request_timeout"


class TopicExists(BrockError):
    code = "topic_exists"


class TokenExists(BrockError):
    code = "token_exists"


class QueueExists(BrockError):
    code = "queue_exists"


class OffsetConflict(BrockError):
    code = "offset_conflict"


class KeyConflict(BrockError):
    """The key's newest record is not at expected_key_offset, but at problem["key_offset"]."""

    code = "key_conflict"


class SchemaViolation(BrockError):
    code = "schema_violation"


class IdempotencyConflict(BrockError):
    code = "idempotency_conflict"


class Fenced(BrockError):
    code = "fenced"


class MemberExpired(BrockError):
    code = "member_expired"


class MemberReplaced(BrockError):
    code = "member_replaced"


class GroupActive(BrockError):
    code = "group_active"


class CommitBehind(BrockError):
    code = "commit_behind"


class AlreadyCommitted(BrockError):
    code = "already_committed"


class OffsetExpired(BrockError):
    code = "offset_expired"


class OffsetOutOfRange(BrockError):
    code = "offset_out_of_range"


class TooLarge(BrockError):
    code = "too_large"


class UnsupportedMediaType(BrockError):
    code = "unsupported_media_type"


class Overloaded(BrockError):
    code = "overloaded"


class DataCorrupt(BrockError):
    code = "data_corrupt"


class Internal(BrockError):
    code = "internal"


class Unavailable(BrockError):
    code = "unavailable"


class OutcomeUnknown(BrockError):
    code = "outcome_unknown"


class DiskFull(BrockError):
    code = "disk_full"


class ProducerStopped(BrockError):
    """A producer refused a record because an earlier one failed. That failure is the cause.

    The exception is an instance of the failure's class too, if that is a BrockError.
    """

    code = "producer_stopped"

    def __reduce__(self) -> tuple[type[ProducerStopped], tuple[Problem]]:
        return ProducerStopped, (self.problem,)


_BY_CODE = {kind.code: kind for kind in BrockError.__subclasses__()}


def from_problem(problem: Problem) -> BrockError:
    return _BY_CODE.get(problem["code"], BrockError)(problem)


def client_error(kind: type[BrockError], detail: str, status: int = 0) -> BrockError:
    retriable = kind in (Unavailable, OutcomeUnknown, RequestTimeout)
    return kind({"title": kind.code, "status": status, "code": kind.code, "detail": detail, "retriable": retriable})


def producer_stopped(failure: Exception) -> BrockError:
    detail = (
        "this record was not sent, because the producer stopped at an earlier failure; "
        f"make a new producer, or set keep_going. The failure: {failure}"
    )
    kind = _stopped_by(failure.code) if isinstance(failure, BrockError) else ProducerStopped
    return client_error(kind, detail)


@functools.cache
def _stopped_by(code: str) -> type[BrockError]:
    if code not in _BY_CODE or code == ProducerStopped.code:
        return ProducerStopped
    return type("ProducerStopped", (ProducerStopped, _BY_CODE[code]), {})
