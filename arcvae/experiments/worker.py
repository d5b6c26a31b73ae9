"""A local dask worker that ends with the process that started it. Dask's nanny can outlive a killed notebook."""

import asyncio
import os
import sys
import threading

from distributed import Worker


def exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # the parent writes nothing, so this returns when it is gone
    os._exit(0)


async def serve(scheduler: str, folder: str) -> None:
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "dashboard": False}
    async with Worker(scheduler, nthreads=1, memory_limit=0, local_directory=folder, **loopback) as worker:  # type: ignore[arg-type]
        await worker.finished()


if __name__ == "__main__":
    threading.Thread(target=exit_with_parent, daemon=True).start()
    asyncio.run(serve(*sys.argv[1:]))
    os._exit(0)  # without waiting for a run that nobody will collect
