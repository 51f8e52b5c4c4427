"""The rules that the blocking classes and those of brock.aio share. Nothing here is API.

Each rule is written once, as a coroutine. asyncio awaits it. A blocking class steps through it with
runtime.run: every wait then blocks in place, so the coroutine never suspends and needs no event loop.
"""
