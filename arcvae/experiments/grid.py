"""Every method on every treebank with every seed. Each run's record is saved as it ends, and reused."""

from collections import defaultdict
from collections.abc import Callable, Container, Mapping
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from arcvae.data.splits import labelled_split
from arcvae.experiments.execution.dispatch import dispatch
from arcvae.experiments.execution.jobs import Job, without_sources
from arcvae.experiments.profiles import Profile, as_flag, as_list, as_number, as_numbers, choose_profile, language_of
from arcvae.experiments.records import Records, are_mismatched, counted
from arcvae.experiments.results import Kept, Results
from arcvae.experiments.runs import DataKey, Run
from arcvae.experiments.variants import Variant, as_settings, as_variants, with_shared_settings
from arcvae.methods import NEED_NO_TREES, family
from arcvae.runtime.errors import ArcvaeError, error_at, say, warn
from arcvae.runtime.files import PathLike, as_path
from arcvae.training.presets import without_declared


def run_grid(
    profile: str = "laptop",
    *,
    treebanks: Any = None,
    methods: Any = "supervised,vae",
    seeds: Any = None,
    labelled: Any = 0.1,
    raw_tags: str = "gold",
    settings: Mapping[str, Any] | str | None = None,
    vectors: PathLike | None = None,
    device: str = "auto",
    scheduler: str | None = None,
    runs_dir: PathLike = "runs",
    retrain: bool = False,
    train: bool = True,
    by_length: bool = False,
    preset: str | None = None,
    trees: int = 0,
    keep: bool = False,
    english_vectors: PathLike | None = None,
    words_only: bool = False,
) -> Results:
    """Train the runs that are not on record: all of them with `retrain`, none without `train`.

    The profile gives the preset, and the treebanks and seeds unless they are named. A list may be one
    comma-separated string. A method is a name, a subclass of `arcvae.Method` or a `Variant`.
    `scheduler` is a dask scheduler's address, "inline" for this process, or empty for processes on this machine.
    `preset` replaces the profile's preset and its changes to it, so runs train just as `arcvae.train` does.
    With `words_only` they still lack the parts that the papers' systems lack, as those of the profiles do.
    `trees` replaces `labelled`: a run has that many trees in all, development included. If `raw_tags` is "none"
    as well, the test input has no tags either.
    With `keep`, each run's model and test parses are saved beside its record, and a run that lacks them is trained.
    `english_vectors` says where the file is that profiles "converged" and "large" read for English. Without it, new
    runs learn their vectors from the text.
    """
    size = choose_profile(profile)
    if preset:
        size = Profile(preset, size.treebanks, size.seeds)
    as_train = bool(preset) and not words_only
    if english_vectors is None or not size.english_vectors:
        english_vectors = size.english_vectors
    store = Records(runs_dir, retrain, train)
    keep = as_flag("keep", keep)
    trees = as_number("trees", trees, int)
    shares = _shares(labelled, trees, raw_tags)
    shared = as_settings(settings)
    variants = with_shared_settings(as_variants(methods), shared, size.preset)
    cells = _cells(shares, as_numbers("a seed", seeds, int) or list(size.seeds), variants)
    hash_of: Any = cache(store.vectors_hash)

    def plan(data: DataKey, english_file: PathLike | None = english_vectors) -> list[Run]:
        language = language_of(data.name)
        file = vectors or (english_file if language == "English" else None)
        runs = []
        for share, seed, variant in cells:
            changes = size.changes(family(variant.kind), language, 0 if trees else share * data.training_words)
            if raw_tags == "none":
                changes["tagger"] = True
            chosen = variant.resolve(size.preset, changes, has_trees=share > 0)
            place = f"{data.name} {100 * share:g}%" if len(shares) > 1 else data.name
            run = Run(data, share, raw_tags, variant.method, size.preset, chosen, hash_of(file), seed, by_length, trees)
            asked = frozenset([*without_declared(changes, variant.kind), *variant.settings])
            title = f"{place} {variant.name} seed {seed}"
            runs.append(replace(run, asked=asked, as_train=as_train, variant=variant.name, title=title, vectors=file))
        return runs

    def is_done(run: Run) -> bool:
        return store.has(run.file_name) and not (keep and store.kept(run.file_name) is None)

    def jobs_for(missing: list[Run]) -> list[Job]:
        jobs: dict[str, Job] = {}  # by file name, since two variants may be one run
        for data, name in names.items():
            own = [run for run in missing if run.data == data]
            if own:
                bank = store.treebank(name)
                if not any(run.needs_pipeline for run in own):
                    bank = without_sources(bank)
                jobs |= {run.file_name: Job(run, bank, _vectors_file(run), device, keep) for run in own}
        return list(jobs.values())

    runs: list[Run] = []
    names: dict[DataKey, str] = {}  # as the user gave them
    for name in dict.fromkeys(map(str, as_list(treebanks) or size.treebanks)):
        data = store.data_key(name, lambda key: all(map(is_done, plan(key))))
        if any(other.name == data.name for other in names):
            raise ArcvaeError(f"two treebanks are called {data.name!r}; rename one folder")
        names[data] = name
        planned = plan(data)
        if store.train and _lacks_default_vectors(planned, size) and not all(map(is_done, planned)):
            # All of this treebank's runs go without the file, so that its methods still have the same inputs.
            say(f"{data.name} learns its word vectors from the text, since {size.english_vectors} is not here")
            planned = plan(data, None)
        runs += planned

    missing = [run for run in runs if not is_done(run)]
    if store.train:
        results = _train(runs, missing, jobs_for, store, scheduler or "")
    else:
        untrained = {run.file_name: run.title for run in missing}
        results = _collect(runs, store, untrained, untrained=list(untrained.values()))
    for record in results.records:
        record["grid_settings"] = list(shared)
    return results


def _shares(labelled: Any, trees: int, raw_tags: str) -> list[float]:
    if trees < 0 or trees == 1:
        raise ArcvaeError(f"trees must be 2 or more, or 0 to use the share labelled, not {trees}")
    shares = [1.0] if trees else as_numbers("labelled", as_list(labelled) or [labelled], float)
    for share in shares:
        labelled_split([], share, raw_tags=raw_tags)  # refuses bad values before any work
    return shares


def _cells(shares: list[float], seeds: list[int], variants: list[Variant]) -> list[tuple[float, int, Variant]]:
    """The runs that each treebank gets."""
    if min(seeds) < 0:
        raise ArcvaeError(f"a seed must be a whole number from 0 up, not {min(seeds)}")
    every = product(shares, seeds, variants)
    cells = [(share, seed, variant) for share, seed, variant in every if share or not variant.kind.needs_trees]
    if not cells:
        raise ArcvaeError(f"with labelled=0, choose a method that needs no trees: {NEED_NO_TREES}")
    return cells


def _lacks_default_vectors(runs: list[Run], profile: Profile) -> bool:
    """Whether runs of one treebank would read the profile's own file of vectors, which does not ship with arcvae."""
    file = runs[0].vectors
    return bool(file) and file == profile.english_vectors and not Path(profile.english_vectors).exists()


def _vectors_file(run: Run) -> Path | None:
    """A manifest's hash is enough to find a record, but training needs the file."""
    if not run.vectors:
        return None
    file = as_path(run.vectors, "vectors")
    if not file.is_file():
        remedy = 'name a file as vectors or english_vectors, or "" for none'
        raise error_at(run.vectors, None, f"no such file, and runs that need it are not on record; {remedy}")
    return file.resolve()


def _train(
    runs: list[Run], missing: list[Run], jobs_for: Callable[[list[Run]], list[Job]], store: Records, scheduler: str
) -> Results:
    jobs = jobs_for(missing)
    total = len({run.file_name for run in runs})
    say(f"{counted(total, 'run')}: {total - len(jobs)} on record, {len(jobs)} to train")
    failures = dispatch(jobs, scheduler, store)
    # Only now is it known how the user's runs were computed, since a cluster may have trained them.
    twins = jobs_for(_lacking_twins([run for run in runs if run.title not in failures], store))
    if twins:
        say(f"{len(twins)} more to train, since the shipped records have another precision or device than your runs")
        failures |= dispatch(twins, scheduler, store)
        jobs += twins
    if failures:
        title, cause = next(iter(failures.items()))
        if len(failures) == total:
            raise ArcvaeError(f"every run failed. {title}: {cause}")
        warn(f"{len(failures)} of the runs failed, and the tables leave them out. {title}: {cause}")
    failed = {run.file_name for run in runs if run.title in failures}
    return _collect(runs, store, failed, trained=len(jobs) - len(failed), failures=failures)


def _lacking_twins(runs: list[Run], store: Records) -> list[Run]:
    """Those whose shipped record would be paired with a run of the user's that was computed differently."""
    records = {run.file_name: store.find(run.file_name) or {} for run in runs}
    users = defaultdict(list)
    for run in runs:
        if not records[run.file_name].get("is_shipped", True):
            users[run.data, run.labelled, run.seed].append(records[run.file_name])
    return [
        run
        for run in runs
        if records[run.file_name].get("is_shipped")
        and any(are_mismatched(records[run.file_name], own) for own in users[run.data, run.labelled, run.seed])
    ]


def _collect(runs: list[Run], store: Records, left_out: Container[str], **status: Any) -> Results:
    results = Results(**status)
    for run in runs:
        record = store.find(run.file_name)
        if record and run.file_name not in left_out:
            results.records.append(record | {"variant": run.variant})
            if folder := store.kept(run.file_name):
                results.kept[run.file_name] = Kept(folder, run.method)
    return results
