"""Train a grid's missing runs wherever there is room, and save each record as it comes."""

from collections.abc import Generator, Sequence
from contextlib import closing
from pickle import PicklingError

from arcvae.experiments.execution import local
from arcvae.experiments.execution.jobs import Job, Outcome, pack
from arcvae.experiments.records import Records
from arcvae.experiments.runs import Run
from arcvae.methods import family, method_class
from arcvae.runtime.errors import say, warn

WORTH_WORKERS_SECONDS = 30  # less work than this is done before they have started

# From the laptop profile's records: one AVX2 core, a 2×128 BiLSTM, and padding included.
SECONDS_PER_LABELLED_WORD = 1.65e-4
UNLABELLED_COST = {"vae": 1.0, "self-training": 1.2, "crf-ae": 1.3, "perturb-parse": 1.6, "teacher-vae": 1.7}
TAGGER_COST = 0.3


def dispatch(jobs: Sequence[Job], scheduler: str, store: Records) -> dict[str, str]:
    """Returns why each failed run failed, by its title."""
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
            say(f"{count}/{len(jobs)} {title}: dev UAS {record['dev']['uas']:.2f} in {record['seconds']:.0f} s")
            for message in record["warnings"]:
                say(f"    {message}")
    return failures


def _outcomes(jobs: Sequence[Job], scheduler: str) -> Generator[tuple[int, Outcome], None, None]:
    """Each job's number and outcome, as it ends."""
    places = []
    if not scheduler:
        share_gpus = not any(job.run.settings.pretrained_encoder for job in jobs)  # one of those may fill a GPU
        places = local.local_places(jobs[0].device, share_gpus)[: len(jobs)]
    is_remote = scheduler not in ("", "inline")
    is_long = sum(_core_seconds(job.run) for job in jobs) > WORTH_WORKERS_SECONDS
    packed = []
    if is_remote or (len(places) > 1 and is_long):
        try:
            packed = pack(jobs)
        except (PicklingError, TypeError) as error:
            warn(f"a method cannot be sent to other processes ({error}), so the grid trains in this one")

    if not packed:
        _announce(jobs, 1, "in this process")
        for number, job in enumerate(jobs):
            is_slow = _core_seconds(job.run) > WORTH_WORKERS_SECONDS
            if is_slow:
                say(f"\n{job.run.title}")
            yield number, job.execute(progress=is_slow)
    elif is_remote:
        from arcvae.experiments.execution import cluster  # dask is slow to import

        with cluster.remote_workers(scheduler, {job.vectors for job in jobs if job.vectors}) as client:
            count = len(client.nthreads())
            _announce(jobs, count or 1, f"on {count} workers" if count else "once a worker joins the cluster")
            yield from cluster.outcomes(client, packed)
    else:
        _announce(jobs, len(places), f"on {len(places)} workers")
        yield from local.outcomes(places, packed)


def _announce(jobs: Sequence[Job], workers: int, place: str) -> None:
    seconds = [_core_seconds(job.run) for job in jobs]
    needed = max(sum(seconds) / workers, *seconds)
    message = f"training {place}: about {_duration(needed)} at the speed of a recent CPU core"
    if any(job.run.settings.patience < job.run.settings.epochs for job in jobs):
        message += ", or less if runs stop early"
    say(message)


def _core_seconds(run: Run) -> float:
    """Within a factor of about two on a recent CPU, if the run does not stop early."""
    settings = run.settings
    cost = UNLABELLED_COST.get(family(method_class(run.method)), 0)
    joint_epochs = max(settings.epochs - settings.warmup_epochs, 0) if cost else 0
    labelled: float = settings.epochs * settings.epoch_steps * settings.batch_size
    unlabelled: float = joint_epochs * settings.epoch_steps * settings.unlabelled_batch_size
    if settings.schedule != "mixed":
        labelled = (settings.epochs + joint_epochs) * run.labelled * run.data.training_words
        unlabelled = joint_epochs * (1 - run.labelled) * run.data.training_words
    if settings.tagger:
        labelled *= 1 + TAGGER_COST
    size = 0.3 + 0.7 * settings.layers * settings.lstm_size**2 / (2 * 128**2)
    return SECONDS_PER_LABELLED_WORD * size * (labelled + unlabelled * cost)


def _duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 2):.0f} seconds"
