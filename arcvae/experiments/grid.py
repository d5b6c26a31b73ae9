"""Every method on every treebank with every seed. Each run's record is saved as it ends, and reused."""

import re
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any

from arcvae.data.treebanks import treebank
from arcvae.errors import ArcvaeError
from arcvae.experiments.profiles import as_flag, as_list, as_number, choose_profile
from arcvae.experiments.results import Results
from arcvae.experiments.runs import run_key, train_on_treebank
from arcvae.files import PathLike, read_json, write_json
from arcvae.methods import method_class, method_name
from arcvae.storage import RECORD_FORMAT
from arcvae.training.progress import Progress


def run_grid(
    profile: str = "laptop",
    *,
    treebanks: Any = None,
    methods: Any = "supervised,vae",
    seeds: Any = None,
    labelled: float = 0.1,
    raw_tags: str = "gold",
    settings: Mapping[str, Any] | None = None,
    vectors: PathLike | None = None,
    device: str = "auto",
    runs_dir: PathLike = "runs",
    retrain: bool = False,
) -> Results:
    """Train the runs that `runs_dir` lacks, or all with `retrain`.

    The profile gives the preset, and the treebanks and seeds unless they are named. A list may be one
    comma-separated string. A method is a name or a subclass of `arcvae.Method`.
    """
    size, retrain, progress = choose_profile(profile), as_flag("retrain", retrain), Progress(True)
    labelled = as_number("labelled", labelled, float)
    kinds = dict.fromkeys(map(method_class, as_list(methods)))
    if not kinds:
        raise ArcvaeError("a grid needs at least one method")
    numbers = dict.fromkeys(as_number("a seed", seed, int) for seed in as_list(seeds) or size.seeds)
    banks = [treebank(name) for name in dict.fromkeys(as_list(treebanks) or size.treebanks)]

    settings, runs = size.settings | dict(settings or {}), []
    for bank, seed, kind in product(banks, numbers, kinds):
        options = {"method": kind, "preset": size.preset, "settings": settings, "vectors": vectors, "seed": seed}
        title = f"{bank.name} {method_name(kind)} seed {seed}"
        name = re.sub(r"\W+", "-", f"{title} {run_key(bank, labelled, raw_tags, **options)}")
        runs.append((title, Path(runs_dir) / f"{name}.json", bank, options))

    missing = [run for run in runs if retrain or not run[1].exists()]
    progress.say(f"{len(runs)} runs: {len(runs) - len(missing)} on record, {len(missing)} to train")
    for number, (title, file, bank, options) in enumerate(missing, 1):
        progress.say(f"\nrun {number} of {len(missing)}: {title}")
        write_json(file, train_on_treebank(bank, labelled, raw_tags, device=device, **options).record)
    return Results([read_json(file, RECORD_FORMAT) for _, file, _, _ in runs])
