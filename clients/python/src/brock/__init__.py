"""Client for Brock, a durable event log behind HTTP. Its calls block; brock.aio has the same classes for asyncio."""

from . import errors
from . import models_gen as models
from .client import Client
from .consumer import Consumer
from .core.consumer import Loss
from .errors import BrockError
from .follower import Follower
from .models_gen import Record, RecordInput, TopicRecords
from .producer import Producer
from .records import key_bytes, record, value_bytes

__all__ = [
    "BrockError",
    "Client",
    "Consumer",
    "Follower",
    "Loss",
    "Producer",
    "Record",
    "RecordInput",
    "TopicRecords",
    "errors",
    "key_bytes",
    "models",
    "record",
    "value_bytes",
]
