"""Train a grid's missing runs wherever there is room, and save each record as it comes."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pickle import PicklingError
from typing import Any

import psutil

from arcvae.errors import warn
from arcvae.experiments.estimate import core_seconds, duration
from arcvae.experiments.jobs import Job, Outcome
from arcvae.experiments.records import Records
from arcvae.training.progress import Progress

INLINE = "inline"
MEMORY_PER_RUN = 1.5 * 2**30
WORTH_WORKERS_SECONDS = 30  # less work than this is done before they have started

say = Progress(True).say


def dispatch(jobs: Mapping[str, Job], scheduler: str, records: Records) -> dict[str, str]:
    """`jobs` go by their titles. Returns why each failed run failed."""
    titles, queue, failures = list(jobs), list(jobs.values()), {}
    stream: Any = _outcomes(titles, queue, scheduler)
    with closing(stream):
        for count, (number, outcome) in enumerate(stream, 1):
            title, record = titles[number], outcome.record
            if record is None:
                failures[title] = outcome.failure
                say(f"{count}/{len(jobs)} {title}: FAILED: {outcome.failure}")
                continue
            records.save(record["file"], record)
            say(f"{count}/{len(jobs)} {title}: dev UAS {record['dev']['uas']:.2f} in {record['seconds']:.0f} s")
            for message in record["warnings"]:
                say(f"    {message}")
    return failures


def _outcomes(titles: Sequence[str], jobs: Sequence[Job], scheduler: str) -> Iterator[tuple[int, Outcome]]:
    seconds = [core_seconds(job.run) for job in jobs]

    def announce(workers: int, place: str) -> None:
        needed = max(sum(seconds) / max(workers, 1), *seconds)
        say(f"training {place}: about {duration(needed)} at the speed of a recent CPU core")

    remote = scheduler not in ("", INLINE)
    places = [] if scheduler else local_places(jobs[0].device)[: len(jobs)]
    if remote or (len(places) > 1 and sum(seconds) > WORTH_WORKERS_SECONDS):
        from arcvae.experiments import cluster  # dask is slow to import

        try:
            packed = cluster.pack(jobs)
        except (PicklingError, TypeError) as error:
            warn(f"a method cannot be sent to other processes ({error}), so the grid trains in this one")
        else:
            workers = cluster.remote_workers(scheduler, jobs[0].vectors) if remote else cluster.local_workers(places)
            with workers as client:
                count = len(client.nthreads())
                announce(count, f"on {count} workers" if count else "once a worker joins the cluster")
                yield from cluster.outcomes(client, packed)
            return
    announce(1, "in this process")
    for number, job in enumerate(jobs):
        slow = seconds[number] > WORTH_WORKERS_SECONDS
        if slow:
            say(f"\n{titles[number]}")
        yield number, job.execute(progress=slow)


def local_places(device: str) -> list[dict[str, str]]:
    """The environment of each worker that this machine has room for: one to a GPU, or else one to a core."""
    import torch

    from arcvae.devices import choose_device

    chosen = choose_device(device)
    if chosen.type == "cpu":
        room = int(psutil.virtual_memory().available / MEMORY_PER_RUN)
        return [{} for _ in range(max(1, min(torch.get_num_threads(), room)))]
    if chosen.type != "cuda" or chosen.index is not None:
        return [{}]
    count, visible = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return [{"CUDA_VISIBLE_DEVICES": str(gpu)} for gpu in (visible.split(",")[:count] if visible else range(count))]
