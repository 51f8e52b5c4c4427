"""Client for Brock, a durable event log behind HTTP. Its calls block; brock.aio has the same classes for asyncio."""

from . import errors
from . import models_gen as models
from .client import Client
from .consumer import Consumer
from .core.consumer import Loss
from .core.worker import GiveUp, LeaseLost
from .errors import BrockError
from .follower import Follower
from .models_gen import QueueRecord, Record, RecordInput, TopicRecords
from .producer import Producer
from .records import key_bytes, record, value_bytes
from .worker import Worker

__all__ = [
    "BrockError",
    "Client",
    "Consumer",
    "Follower",
    "GiveUp",
    "LeaseLost",
    "Loss",
    "Producer",
    "QueueRecord",
    "Record",
    "RecordInput",
    "TopicRecords",
    "Worker",
    "errors",
    "key_bytes",
    "models",
    "record",
    "value_bytes",
]
