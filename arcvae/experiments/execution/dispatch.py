"""Train a grid's missing runs wherever there is room, and save each record as it comes."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from pickle import PicklingError

from arcvae.experiments.execution import local
from arcvae.experiments.execution.jobs import Job, Outcome, pack
from arcvae.experiments.records import Records
from arcvae.runtime.devices import choose_device
from arcvae.runtime.errors import say, warn

WORTH_WORKERS_STEPS = 500  # fewer, in all, are done before the workers have started


class Interrupted(KeyboardInterrupt):
    def _render_traceback_(self) -> list[str]:
        """What a notebook shows."""
        return [f"Interrupted: {self}"]


def dispatch(jobs: Sequence[Job], scheduler: str, store: Records) -> dict[str, str]:
    """Returns why each failed run failed, by its title."""
    if not jobs:
        return {}
    store.require_writable()
    try:
        return _save_each(jobs, scheduler, store)
    except KeyboardInterrupt:
        raise Interrupted(f"finished runs are kept in {store.folder}; run it again to train the others") from None


def _save_each(jobs: Sequence[Job], scheduler: str, store: Records) -> dict[str, str]:
    failures = {}
    with closing(_outcomes(jobs, scheduler)) as outcomes:
        for count, (number, outcome) in enumerate(outcomes, 1):
            title = jobs[number].run.title
            record = outcome.record
            if not record:
                failures[title] = outcome.failure
                say(f"{count}/{len(jobs)} {title}: FAILED: {outcome.failure}")
                continue
            store.save(record, outcome.files)
            score = f"dev UAS {record['dev']['uas']:.2f}" if "dev" in record else "trained"
            say(f"{count}/{len(jobs)} {title}: {score} in {record['seconds']:.0f} s")
            for message in record["warnings"]:
                say(f"    {message}")
    return failures


def _outcomes(jobs: Sequence[Job], scheduler: str) -> Generator[tuple[int, Outcome], None, None]:
    """Each job's number and outcome, as it ends."""
    is_remote = scheduler not in ("", "inline")
    if not is_remote:
        # "auto" is settled once, or the runs on a card that fails midway would go on with the CPU.
        device = str(choose_device(jobs[0].device))
        jobs = [replace(job, device=device) for job in jobs]
    places = []
    if not scheduler:
        share_gpus = not any(job.run.settings.pretrained_encoder for job in jobs)  # one of those may fill a GPU
        places = local.local_places(jobs[0].device, share_gpus)[: len(jobs)]
    is_long = sum(map(_steps, jobs)) > WORTH_WORKERS_STEPS
    packed = []
    if is_remote or (len(places) > 1 and is_long):
        try:
            packed = pack(jobs)
        except (PicklingError, TypeError) as error:
            warn(f"a method cannot be sent to other processes ({error}), so the grid trains in this one")

    if not packed:
        say("training in this process")
        for number, job in enumerate(jobs):
            is_slow = _steps(job) > WORTH_WORKERS_STEPS
            if is_slow:
                say(f"\n{job.run.title}")
            yield number, job.execute(progress=is_slow)
    elif is_remote:
        from arcvae.experiments.execution import cluster  # dask is slow to import

        with cluster.remote_workers(scheduler, {job.vectors for job in jobs if job.vectors}) as client:
            count = len(client.nthreads())
            say(f"training on {count} workers" if count else "training once a worker joins the cluster")
            yield from cluster.outcomes(client, packed)
    else:
        say(f"training on {len(places)} workers")
        yield from local.outcomes(places, packed)


def _steps(job: Job) -> int:
    return job.run.settings.epochs * job.run.settings.epoch_steps
