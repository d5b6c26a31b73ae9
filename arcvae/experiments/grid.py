"""Every method on every treebank with every seed. Each run's record is saved as it ends, and reused."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

from arcvae.data.splits import labelled_split
from arcvae.data.treebanks import Treebank, treebank
from arcvae.experiments.execution.dispatch import dispatch
from arcvae.experiments.execution.jobs import Job, without_sources
from arcvae.experiments.profiles import Profile, as_flag, as_list, as_number, choose_profile, language_of
from arcvae.experiments.records import Records
from arcvae.experiments.results import Results
from arcvae.experiments.runs import DataKey, Run
from arcvae.experiments.variants import Variant, as_variant
from arcvae.methods import NEED_NO_TREES, family, method_class
from arcvae.methods.presets import ignored, preset_settings, settings_class
from arcvae.runtime.errors import ArcvaeError, error_at, say, warn
from arcvae.runtime.files import PathLike


def run_grid(
    profile: str = "laptop",
    *,
    treebanks: Any = None,
    methods: Any = "supervised,vae",
    seeds: Any = None,
    labelled: Any = 0.1,
    raw_tags: str = "gold",
    settings: Mapping[str, Any] | None = None,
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
) -> Results:
    """Train the runs that are not on record: all of them with `retrain`, none without `train`.

    The profile gives the preset, and the treebanks and seeds unless they are named. A list may be one
    comma-separated string. A method is a name, a subclass of `arcvae.Method` or a `Variant`.
    `scheduler` is a dask scheduler's address, "inline" for this process, or empty for processes on this machine.
    `preset` is taken as it stands, in place of the profile's preset and its changes to it.
    `trees` replaces `labelled`: a run has that many trees in all, development included. If `raw_tags` is "none"
    as well, the test input has no tags either.
    With `keep`, each run's model and test parses are saved beside its record, and a run that lacks them is trained.
    `english_vectors` says where the file is that profile "converged" reads for English; "" learns them from the text.
    """
    size, records = choose_profile(profile), Records(runs_dir)
    size = Profile(preset, size.treebanks, size.seeds) if preset else size
    if (trees := as_number("trees", trees, int)) < 0 or trees == 1:
        raise ArcvaeError(f"trees must be 2 or more, or 0 to use the share labelled, not {trees}")
    retrain, train, keep = as_flag("retrain", retrain), as_flag("train", train), as_flag("keep", keep)
    if retrain and not train:
        raise ArcvaeError("retrain=true and train=false contradict each other")
    variants = _variants(methods)
    asked = _settings_asked(variants, settings or {}, size.preset)
    numbers = dict.fromkeys(as_number("a seed", seed, int) for seed in as_list(seeds) or size.seeds)
    shares = dict.fromkeys(as_number("labelled", share, float) for share in as_list(labelled) or [labelled])
    shares = {1.0: None} if trees else shares
    for share in shares:
        labelled_split([], share, raw_tags=raw_tags)  # refuses bad values before any work
    if min(numbers) < 0:
        raise ArcvaeError(f"a seed must be a whole number from 0 up, not {min(numbers)}")
    for_english = size.english_vectors and (size.english_vectors if english_vectors is None else english_vectors)
    hash_of: Any = cache(partial(records.vectors_hash, required=train))
    hash_of(vectors)

    def vectors_of(data: DataKey) -> PathLike | None:
        return vectors or (for_english if language_of(data.name) == "English" else None) or None

    def is_done(run: Run) -> bool:
        return bool(records.kept(run.file_name) if keep else records.find(run.file_name))

    def plan(data: DataKey) -> dict[str, tuple[Variant, Run]]:
        """Each run by its title."""
        runs = {}
        for share, seed, variant in product(shares, numbers, variants):
            if not share and method_class(variant.method).needs_trees:
                continue
            words, kind = 0 if trees else share * data.training_words, method_class(variant.method)
            changes = size.changes(family(kind), language_of(data.name), words)
            changes |= {"tagger": True} if raw_tags == "none" else {}
            chosen = preset_settings(size.preset, asked[variant.name], kind, changes, has_trees=share > 0)
            inputs = hash_of(vectors_of(data))
            run = Run(data, share, raw_tags, variant.method, size.preset, chosen, inputs, seed, by_length, trees)
            title = f"{data.name}{f' {100 * share:g}%' * (len(shares) > 1)} {variant.name} seed {seed}"
            runs[title] = variant, run
        return runs

    planned: dict[str, tuple[Variant, Run]] = {}
    banks: dict[DataKey, Treebank] = {}
    for name in dict.fromkeys(map(str, as_list(treebanks) or size.treebanks)):
        data = records.known_key(name, retrain, train)
        if not data or (train and not all(is_done(run) for _, run in plan(data).values())):
            bank = treebank(name)
            banks[data := DataKey.of(bank)] = bank
        if any(run.data.name == data.name for _, run in planned.values()):
            raise ArcvaeError(f"two treebanks are called {data.name!r}; rename one folder")
        planned |= plan(data)

    if not planned:
        raise ArcvaeError(f"with labelled=0, choose a method that needs no trees: {NEED_NO_TREES}")

    # Two variants may be one run.
    distinct = {run.file_name: (title, run) for title, (_, run) in planned.items()}
    missing = dict(entry for entry in distinct.values() if retrain or not is_done(entry[1]))
    if train:
        total = len(distinct)
        say(f"{total} run{'s' * (total > 1)}: {total - len(missing)} on record, {len(missing)} to train")
    failures: dict[str, str] = {}
    if missing and train:
        light = {data: without_sources(banks[data]) for data in {run.data for run in missing.values()}}
        queues: dict[Path | None, dict[str, Job]] = defaultdict(dict)  # a cluster is sent one file at a time
        for title, run in missing.items():
            if (given := vectors_of(run.data)) and not Path(given).is_file():  # a manifest cannot stand in for it now
                remedy = '; name a file of English vectors as english_vectors, or "" for none' * (not vectors)
                raise error_at(given, None, f"no such file, and runs that need it are not on record{remedy}")
            file = Path(given).resolve() if given else None
            queues[file if scheduler else None][title] = Job(run, light[run.data], file, device, keep=keep)
        for jobs in queues.values():
            failures |= dispatch(jobs, scheduler or "", records)
    return _collect(planned, records, missing, failures, train)


def _variants(methods: Any) -> list[Variant]:
    variants: dict[str, Variant] = {}
    for variant in map(as_variant, as_list(methods)):
        if variants.setdefault(variant.name, variant) != variant:
            raise ArcvaeError(f"two different methods are called {variant.name!r}")
    if not variants:
        raise ArcvaeError("a grid needs at least one method")
    return list(variants.values())


def _settings_asked(variants: list[Variant], shared: Mapping[str, Any], preset: str) -> dict[str, dict[str, Any]]:
    """By variant. A value that one method reads may go to its baselines too, without a warning."""
    kinds = {variant.name: method_class(variant.method) for variant in variants}
    declared = {name for kind in kinds.values() for name in settings_class(kind).model_fields}
    asked, is_read = {}, defaultdict[str, bool](bool)
    for variant in variants:
        of_others = declared - settings_class(kind := kinds[variant.name]).model_fields.keys()
        own = asked[variant.name] = {name: shared[name] for name in shared.keys() - of_others} | dict(variant.settings)
        idle = ignored(kind, preset_settings(preset, own, kind), own)
        for name, value in own.items():
            is_read[f"{name}={value}"] |= name not in idle
    if unread := [change for change in is_read if not is_read[change]]:
        warn(f"each method that is given these settings ignores them: {', '.join(unread)}")
    return asked


def _collect(
    planned: Mapping[str, tuple[Variant, Run]],
    records: Records,
    missing: Mapping[str, Run],
    failures: Mapping[str, str],
    train: bool,
) -> Results:
    absent = {missing[title].file_name for title in (failures if train else missing)}
    found = [(variant, records.find(run.file_name)) for variant, run in planned.values() if run.file_name not in absent]
    if failures:
        title, cause = next(iter(failures.items()))
        if not found:
            raise ArcvaeError(f"every run failed. {title}: {cause}")
        warn(f"{len(failures)} of the runs failed, and the tables leave them out. {title}: {cause}")
    return Results(
        [record | {"variant": variant.name} for variant, record in found if record],
        kept={run.file_name: folder for _, run in planned.values() if (folder := records.kept(run.file_name))},
        trained=len(missing) - len(absent),
        failures=failures,
        untrained=[] if train else list(missing),
    )
