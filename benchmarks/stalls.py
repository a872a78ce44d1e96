"""How long the event loop is held."""

import asyncio


async def longest_stall_ms(work, clock):
    """The most CPU time between two turns of the loop, until `work` is done.

    With `time.thread_time` that is the loop's own. `time.process_time` adds threads that keep the GIL from it.
    """
    task, longest = asyncio.ensure_future(work), 0.0
    while not task.done():
        before = clock()
        await asyncio.sleep(0.001)
        longest = max(longest, clock() - before)
    await task
    return longest * 1000
