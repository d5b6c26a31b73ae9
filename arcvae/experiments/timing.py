"""What each method's encoder, decoder and training step cost."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from itertools import cycle, islice
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from arcvae import trees
from arcvae.core.batch import Batch, Corpus
from arcvae.core.decoder import sample_with_kl
from arcvae.data.sentence import Sentence
from arcvae.data.splits import Split
from arcvae.data.treebanks import Treebank
from arcvae.evaluation.paired import Interval, mean_interval
from arcvae.experiments.profiles import as_list, as_number, choose_profile, one_treebank
from arcvae.experiments.records import Measurements, Record, Records
from arcvae.experiments.runs import TRAINING_VERSION, method_key, record_name
from arcvae.experiments.stopwatch import Trainee, in_turns, seconds_of
from arcvae.experiments.variants import Variant, as_variants
from arcvae.methods import VAE, PerturbParse
from arcvae.runtime.devices import choose_device, one_thread, seeded
from arcvae.runtime.errors import ArcvaeError, say
from arcvae.runtime.files import PathLike, file_hash
from arcvae.training.record import describe_machine

__all__ = ["time_methods"]

STRUCTURES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "arc-factored": lambda scores, lengths: scores.softmax(-1),
    "CRF": partial(trees.log_partition, projective=True),
    "relaxed Eisner": trees.soft_tree,
}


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
    size = choose_profile(profile)
    name = one_treebank(profile, treebanks)
    share = as_number("labelled", labelled, float)
    variants = as_variants(methods)
    rounds = len(as_list(seeds) or size.seeds)
    settings = Variant("vae", "vae", size.settings).resolve(size.preset)
    lengths, steps = ((10, 20), 2) if profile == "smoke" else ((10, 20, 40, 80), 32)

    def measure(bank: Treebank) -> Record:
        split = bank.split(share)
        if not split[1]:
            raise ArcvaeError("timing needs unlabelled sentences; lower labelled")
        say(f"timing on {bank.name}; leave the machine idle")
        chosen = choose_device(device)
        prepare = partial(Trainee, split=split, device=chosen, vectors=vectors)
        with one_thread(), seeded(1, chosen):
            vae = prepare(VAE, settings)
            rival = prepare(PerturbParse, settings.changed({"sentence_latent": False}))
            parts = _time_parts(vae, rival, _batches(vae, split, lengths, steps, chosen), rounds, chosen)
            epoch = {"schedule": "mixed", "epoch_steps": steps}
            trainees = {v.name: prepare(v.kind, v.resolve(size.preset, size.settings).changed(epoch)) for v in variants}
            whole = _time_steps(trainees, rounds, chosen)
        return {
            "treebank": bank.name,
            "preset": size.preset,
            "machine": describe_machine(chosen, settings.precision),
            "settings": settings.model_dump(),
            "parts": parts,
            "steps": whole,
        }

    asked = [[variant.name, method_key(variant.method), dict(variant.settings)] for variant in variants]
    changes = settings.model_dump(exclude_defaults=True)
    identity = [TRAINING_VERSION, changes, name, share, asked, rounds, file_hash(vectors), device]
    timings = Timings()
    store = Records(runs_dir, retrain)
    timings.find_or_make(store, name, lambda key: record_name(f"timing {profile}", [*identity, key.hash]), measure)
    return timings


def _batches(
    vae: Trainee, split: Split, lengths: tuple[int, ...], count: int, device: torch.device
) -> dict[str, list[Batch]]:
    """The treebank's own sentences, and its text cut to each length: what the words say does not matter here."""
    raw = vae.data.unlabelled
    batches = {"treebank": [raw.corpus.batch(indices, device) for indices in raw.take(count)]}
    words = cycle(word for sentence in split[1] for word in sentence.words)
    tags = cycle(tag for sentence in split[1] for tag in sentence.tags)
    for length in lengths:
        rows = list(range(max(vae.method.settings.unlabelled_batch_size // length, 1)))
        pieces = [Sentence(list(islice(words, length)), list(islice(tags, length))) for _ in rows]
        batches[str(length)] = [Corpus(pieces, vae.parser.indexer).batch(rows, device)] * max(count // 8, 1)
    return batches


def _time_parts(
    vae: Trainee, rival: Trainee, groups: Mapping[str, list[Batch]], rounds: int, device: torch.device
) -> dict[str, Any]:
    """Each round's seconds per sentence, by part, kind and group of batches."""
    parts: dict[str, Any] = defaultdict(lambda: defaultdict(dict))
    for group, batches in groups.items():
        sentences = sum(len(batch.lengths) for batch in batches)
        contenders = {
            (number, *name): partial(seconds_of, work, device)
            for number, batch in enumerate(batches)
            for name, work in _parts(vae.method, rival.method, batch).items()
        }
        for (_, part, kind), seconds in in_turns(contenders, rounds).items():
            totals = parts[part][kind]
            totals[group] = (np.array(seconds) / sentences + totals.get(group, 0)).tolist()
    return parts


def _parts(vae: Any, autoregressive: Any, batch: Batch) -> dict[tuple[str, str], Callable[[], None]]:
    """A forward and a backward pass of each."""
    states, scores = (tensor.detach().requires_grad_() for tensor in vae.network(batch))
    q = scores.softmax(-1).detach().requires_grad_()

    def encoder(kind: str) -> None:
        STRUCTURES[kind](vae.network(batch)[1], batch.lengths).square().sum().backward()

    def structure_alone(kind: str) -> None:
        STRUCTURES[kind](scores, batch.lengths).square().sum().backward()

    def our_decoder() -> None:
        z, _ = sample_with_kl(*vae.posterior(states))
        (q * vae.decoder(z, batch.targets)).sum().backward()

    return {
        **{("encoder", kind): partial(encoder, kind) for kind in STRUCTURES},
        **{("after the arc scores", kind): partial(structure_alone, kind) for kind in STRUCTURES},
        ("decoder", "arc-factored"): our_decoder,
        ("decoder", "autoregressive"): lambda: autoregressive.autoencoding_loss(batch, q).backward(),
    }


def _time_steps(trainees: Mapping[str, Trainee], rounds: int, device: torch.device) -> dict[str, list[float]]:
    """Each round's seconds per whole training step: batching, both losses, the update and the average."""

    def per_step(trainee: Trainee) -> float:
        steps = trainee.steps()
        return seconds_of(partial(trainee.take, steps), device) / len(steps)

    return in_turns({name: partial(per_step, trainee) for name, trainee in trainees.items()}, rounds)


class Timings(Measurements):
    """Times are medians over rounds. A ratio is taken within each round, and its interval is over rounds."""

    def notes(self) -> list[str]:
        sizes = "a {layers}×{lstm_size} BiLSTM; one thread; batches of at most {unlabelled_batch_size} positions."
        [record] = self.records
        return [*super().notes(), f"{record['treebank']}; {sizes.format(**record['settings'])}"]

    def by_length(self) -> pd.DataFrame:
        """Milliseconds per sentence, forward and backward."""
        return pd.DataFrame(
            {"part": part, "kind": kind}
            | {f"{length} words": 1000 * median(seconds) for length, seconds in times.items() if length.isdigit()}
            for part, kinds in self.records[0]["parts"].items()
            for kind, times in kinds.items()
        )

    def on_treebank(self) -> pd.DataFrame:
        """The same on the treebank's own sentences, and as a multiple of the arc-factored kind."""
        rows = [
            (
                part,
                kind,
                1000 * median(times["treebank"]),
                *_ratio(times["treebank"], kinds["arc-factored"]["treebank"]),
            )
            for part, kinds in self.records[0]["parts"].items()
            for kind, times in kinds.items()
        ]
        return pd.DataFrame(rows, columns=["part", "kind", "ms per sentence", "× arc-factored", "low", "high"])

    def steps(self) -> pd.DataFrame:
        """Whole training steps, and their cost beside the VAE's if it was timed."""
        steps = self.records[0]["steps"]
        table = pd.DataFrame({"method": name, "ms per step": 1000 * median(own)} for name, own in steps.items())
        if "vae" in steps:
            table[["× vae", "low", "high"]] = [_ratio(seconds, steps["vae"]) for seconds in steps.values()]
        return table


def _ratio(numerators: list[float], denominators: list[float]) -> Interval:
    logarithms = np.log(np.divide(numerators, denominators))
    return Interval(*map(math.exp, mean_interval(logarithms.tolist())))
