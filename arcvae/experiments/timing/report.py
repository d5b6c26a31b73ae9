"""Timings, measured or on record, and their tables."""

import math
from statistics import median
from typing import Any

import pandas as pd

from arcvae.data.treebanks import treebank
from arcvae.evaluation.paired import Interval, mean_interval
from arcvae.experiments import published
from arcvae.experiments.claims import claim_row
from arcvae.experiments.profiles import as_list, as_number, choose_profile, one_treebank
from arcvae.experiments.records import Record, find_or_measure, provenance
from arcvae.experiments.runs import TRAINING_VERSION, method_key
from arcvae.experiments.timing.measure import Stopwatch
from arcvae.experiments.variants import as_variant
from arcvae.methods.presets import preset_settings
from arcvae.runtime.errors import ArcvaeError, say
from arcvae.runtime.files import PathLike, file_hash

TIMING_FORMAT = 1
LENGTHS, STEPS = (10, 20, 40, 80), 32
BRIEF_LENGTHS, BRIEF_STEPS = (10, 20), 2


def time_methods(
    profile: str = "laptop",
    *,
    treebanks: Any = None,
    methods: Any = "supervised,vae,self-training,crf-ae,perturb-parse",
    seeds: Any = None,
    labelled: float = 0.1,
    vectors: PathLike | None = None,
    device: str = "auto",
    runs_dir: PathLike = "runs",
    retrain: bool = False,
) -> "Timings":
    """Time the methods in this process, with a round for each seed, unless that is on record."""
    size, name = choose_profile(profile), one_treebank(profile, treebanks)
    share = as_number("labelled", labelled, float)
    variants, rounds = [as_variant(method) for method in as_list(methods)], len(as_list(seeds) or size.seeds)
    if not variants:
        raise ArcvaeError("timing needs at least one method")
    asked = [[variant.name, method_key(variant.method), dict(variant.settings)] for variant in variants]
    settings = preset_settings(size.preset, size.settings)
    changes = settings.model_dump(exclude_defaults=True)
    identity = [TRAINING_VERSION, changes, name, share, asked, rounds, file_hash(vectors), device]

    def measure() -> Record:
        bank = treebank(name)
        if not (split := bank.split(share))[1]:
            raise ArcvaeError("timing needs unlabelled sentences; lower labelled")
        chosen = [preset_settings(size.preset, v.settings, v.method, size.settings) for v in variants]
        contenders = {v.name: (v.method, own) for v, own in zip(variants, chosen, strict=True)}
        lengths, steps = (BRIEF_LENGTHS, BRIEF_STEPS) if profile == "smoke" else (LENGTHS, STEPS)
        say(f"timing on {bank.name}; leave the machine idle")
        timings = Stopwatch(split, vectors, device, rounds).measure(settings, contenders, lengths, steps)
        return {"format": TIMING_FORMAT, "treebank": bank.name, "preset": size.preset, **timings}

    return Timings(*find_or_measure(runs_dir, f"timing {profile}", name, identity, measure, retrain))


class Timings:
    """Times are medians over rounds. A ratio is taken within each round, and its interval is over rounds."""

    def __init__(self, record: Record, fresh: bool) -> None:
        self.records, self._record, self._fresh = [record], record, fresh
        self.device = "a CPU" if record["machine"]["device"] == "cpu" else "a GPU"

    def notes(self) -> list[str]:
        record, sizes = self._record, self._record["settings"]
        return [
            provenance(self.records, self._fresh),
            f"{record['treebank']}; a {sizes['layers']}×{sizes['lstm_size']} BiLSTM; one thread; "
            f"batches of at most {sizes['unlabelled_batch_size']} positions.",
        ]

    def by_length(self) -> pd.DataFrame:
        """Milliseconds per sentence, forward and backward."""
        return pd.DataFrame(
            {"part": part, "kind": kind}
            | {f"{length} words": 1000 * median(seconds) for length, seconds in times.items() if length.isdigit()}
            for part, kinds in self._record["parts"].items()
            for kind, times in kinds.items()
        )

    def on_treebank(self) -> pd.DataFrame:
        """The same on the treebank's own sentences, and as a multiple of the arc-factored kind."""
        return pd.DataFrame(
            {"part": part, "kind": kind, "ms per sentence": 1000 * median(times["treebank"])}
            | dict(zip(("× arc-factored", "low", "high"), self._ratio(part, kind), strict=True))
            for part, kinds in self._record["parts"].items()
            for kind, times in kinds.items()
        )

    def steps(self) -> pd.DataFrame:
        """Whole training steps, and their cost beside the VAE's if it was timed."""
        steps = self._record["steps"]
        table = pd.DataFrame({"method": name, "ms per step": 1000 * median(own)} for name, own in steps.items())
        if "vae" in steps:
            table[["× vae", "low", "high"]] = [_ratio(seconds, steps["vae"]) for seconds in steps.values()]
        return table

    def claims(self) -> pd.DataFrame:
        """Are the rivals slower? The figures are ratios of times, so a claim holds above 1.

        The paper's claim is of a size, so it holds only above half of that.
        """
        table = published.timing()
        theirs = table.iat[1, 1] / table.iat[0, 1]
        rivals = [
            ("encoder", "CRF", "many times slower", theirs, theirs / 2),
            ("encoder", "relaxed Eisner", "slower", math.nan, 1),
            ("decoder", "autoregressive", "slower", math.nan, 1),
        ]
        data = self._record["treebank"]
        return pd.DataFrame(
            claim_row(f"the {kind} {part} is {how} (× arc-factored)", data, table, ratio, self._ratio(part, kind), null)
            for part, kind, how, ratio, null in rivals
        )

    def _ratio(self, part: str, kind: str) -> Interval:
        kinds = self._record["parts"][part]
        return _ratio(kinds[kind]["treebank"], kinds["arc-factored"]["treebank"])


def _ratio(numerators: list[float], denominators: list[float]) -> Interval:
    logarithms = [math.log(a / b) for a, b in zip(numerators, denominators, strict=True)]
    return Interval(*map(math.exp, mean_interval(logarithms)))
