"""Brock's client for asyncio: the classes of brock with the same methods, awaited. It needs aiohttp."""

import importlib.util

if importlib.util.find_spec("aiohttp") is None:
    raise ImportError("brock.aio needs aiohttp 3.12 or newer; install it, or brock-client with its extra: [aio]")

from .client import Client
from .consumer import Consumer
from .follower import Follower
from .producer import Producer
from .worker import Worker

__all__ = ["Client", "Consumer", "Follower", "Producer", "Worker"]
