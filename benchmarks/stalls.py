"""How long the event loop is held."""

import asyncio


async def longest_stall_ms(work, clock):
    """The most CPU time between two turns of the loop, until `work` is done.

    With `time.thread_time` that is the loop's own. `time.process_time` adds threads that keep the GIL from it.
    """
    loop, longest = asyncio.get_running_loop(), 0.0

    def look(before):
        nonlocal longest, next_look
        longest = max(longest, held := (now := clock()) - before)
        # At every turn while the loop is busy. A timer can miss one, and then counts two as one.
        next_look = loop.call_soon(look, now) if held > 0.001 else loop.call_later(0.001, look, now)

    next_look = loop.call_soon(look, clock())
    try:
        await work
        await asyncio.sleep(0.002)  # for a last look
    finally:
        next_look.cancel()
    return longest * 1000
