"""Train a grid's missing runs wherever there is room, and save each record as it comes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pickle import PicklingError
from typing import Any

from arcvae.experiments.execution import local
from arcvae.experiments.execution.estimate import core_seconds, duration
from arcvae.experiments.execution.jobs import Job, Outcome, pack
from arcvae.experiments.kept import write_kept
from arcvae.experiments.records import Records
from arcvae.runtime.errors import say, warn

INLINE = "inline"
WORTH_WORKERS_SECONDS = 30  # less work than this is done before they have started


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
            if outcome.files:
                write_kept((records.folder / record["file"]).with_suffix(""), outcome.files)
            records.save(record["file"], record)
            say(f"{count}/{len(jobs)} {title}: dev UAS {record['dev']['uas']:.2f} in {record['seconds']:.0f} s")
            for message in record["warnings"]:
                say(f"    {message}")
    return failures


def _outcomes(titles: Sequence[str], jobs: Sequence[Job], scheduler: str) -> Iterator[tuple[int, Outcome]]:
    seconds = [core_seconds(job.run) for job in jobs]
    may_stop = any(job.run.settings.patience < job.run.settings.epochs for job in jobs)
    unless = ", or less if runs stop early" * may_stop

    def announce(workers: int, place: str) -> None:
        needed = max(sum(seconds) / max(workers, 1), *seconds)
        say(f"training {place}: about {duration(needed)} at the speed of a recent CPU core{unless}")

    remote = scheduler not in ("", INLINE)
    share_gpus = not any(job.run.settings.pretrained_encoder for job in jobs)  # one of those may fill a GPU
    places = [] if scheduler else local.local_places(jobs[0].device, share_gpus)[: len(jobs)]
    if remote or (len(places) > 1 and sum(seconds) > WORTH_WORKERS_SECONDS):
        try:
            packed = pack(jobs)
        except (PicklingError, TypeError) as error:
            warn(f"a method cannot be sent to other processes ({error}), so the grid trains in this one")
        else:
            if remote:
                from arcvae.experiments.execution import cluster  # dask is slow to import

                with cluster.remote_workers(scheduler, jobs[0].vectors) as client:
                    count = len(client.nthreads())
                    announce(count, f"on {count} workers" if count else "once a worker joins the cluster")
                    yield from cluster.outcomes(client, packed)
            else:
                announce(len(places), f"on {len(places)} workers")
                yield from local.outcomes(places, packed)
            return
    announce(1, "in this process")
    for number, job in enumerate(jobs):
        slow = seconds[number] > WORTH_WORKERS_SECONDS
        if slow:
            say(f"\n{titles[number]}")
        yield number, job.execute(progress=slow)
