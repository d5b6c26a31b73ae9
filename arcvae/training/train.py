"""`arcvae.train`: check the input, build a model, run the loop and record what happened."""

import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from typing import Any

import torch

from arcvae.cores import own_generator
from arcvae.data.batches import Corpus, Indexer
from arcvae.data.checks import require_trees
from arcvae.data.coercion import as_sentences
from arcvae.data.sentence import Sentence
from arcvae.data.splits import hold_out
from arcvae.devices import choose_device
from arcvae.errors import ArcvaeError
from arcvae.evaluation.attachment import evaluate
from arcvae.files import RECORD_FORMAT, PathLike
from arcvae.methods import Method, family, method_class, method_name
from arcvae.methods.schedule import TrainingData
from arcvae.parser import Parser, load
from arcvae.settings import PRESETS, Settings, method_changes, preset_settings
from arcvae.training.building import build, resolve
from arcvae.training.loop import fit
from arcvae.training.progress import Progress
from arcvae.training.record import describe_data, describe_machine


def train(
    labelled: Iterable[Any],
    unlabelled: Iterable[Any] | None = None,
    *,
    dev: Iterable[Any] | None = None,
    method: str | type[Method] | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    vectors: PathLike | None = None,
    init: Parser | PathLike | None = None,
    seed: int = 1,
    device: str = "auto",
    progress: bool | Progress = True,
) -> Parser:
    """Train a parser on trees and, if the method uses them, raw sentences, whose heads are never read.

    `method` defaults to "vae" when there is unlabelled text, else "supervised". `preset` defaults to "fast",
    or to the settings of the model `init` to continue from; `settings` changes single values of it.
    Without `dev`, every tenth tree is held out to choose the best epoch.
    """
    started, target = time.perf_counter(), choose_device(device)
    report = progress if isinstance(progress, Progress) else Progress(progress)
    if not isinstance(seed, int) or not 0 <= seed < 2**63:
        raise ArcvaeError(f"the seed must be a whole number from 0 up, not {seed!r}")
    trees, raw, held_out = _sort_out(labelled, unlabelled, dev, report)
    kind = method_class(method or ("vae" if raw else "supervised"))
    name = method_name(kind)

    earlier = init if init is None or isinstance(init, Parser) else load(init, "cpu")
    if earlier and not preset:
        chosen = continued_settings(earlier, family(kind)).changed(settings or {})
    else:
        preset = preset or "fast"
        chosen = preset_settings(preset, settings, family(kind))
    chosen = resolve(chosen, trees, kind.projective)
    if kind.uses_unlabelled and not raw:
        report.warn(f"{name} was given no unlabelled text, so it uses the words of the labelled sentences")
        raw = [sentence.unlabelled() for sentence in trees]
    elif raw and not kind.uses_unlabelled and not (vectors or chosen.text_vectors):  # or it chooses which are kept
        report.say(f"{name} training leaves the {len(raw):,} unlabelled sentences unused")
        raw = []

    with ExitStack() as seeded:
        seeded.enter_context(torch.random.fork_rng(devices=[target] if target.type == "cuda" else []))
        torch.manual_seed(seed)
        start = (earlier._method, earlier._vocabulary) if earlier else None
        model, vocabulary = build(kind, chosen, trees, raw, vectors, start)
        if report.in_background:  # torch's global generator goes back to the caller, who carries on meanwhile
            seeded.close()
            seeded.enter_context(own_generator(seed))
        indexer = Indexer(vocabulary)
        data = TrainingData(Corpus(trees, indexer, with_trees=True), Corpus(raw, indexer), chosen, seed)
        data.continued = earlier is not None
        report.say(
            f"training {name} on {target}: {len(trees):,} labelled, {len(raw):,} unlabelled and "
            f"{len(held_out):,} development sentences; {chosen.tree} decoding"
        )
        model, curve, best = fit(model.to(target), vocabulary, data, held_out, report)

    report.say(f"kept epoch {best['epoch']}, with development UAS {best['dev_uas']:.2f}")
    if kind.uses_unlabelled and chosen.schedule == "mixed" and best["epoch"] <= chosen.warmup_epochs:
        report.warn("the best epoch came before any unlabelled text was used, so this parser is a supervised one")
    record = {
        "format": RECORD_FORMAT,
        "method": name,
        "preset": preset,
        "seed": seed,
        "settings": chosen.model_dump(),
        "data": describe_data(trees, raw, held_out, vectors),
        "continued": earlier is not None,
        "machine": describe_machine(target, chosen.precision),
        "seconds": time.perf_counter() - started,
        "best": best,
        "curve": curve,
    }
    parser = Parser(model, vocabulary, record)
    record["dev"] = evaluate(held_out, parser.parse(held_out)).summary()
    return parser


def continued_settings(earlier: Parser, method: str) -> Settings:
    """A model's settings, but for the loss weights that another method has of its own."""
    before, preset = family(type(earlier._method)), earlier.record.get("preset")
    if before == method:
        return earlier.settings
    preset = preset if preset in PRESETS else "fast"
    own, defaults = method_changes(preset, before) | method_changes(preset, method), preset_settings(preset, {}, method)
    return earlier.settings.changed({name: getattr(defaults, name) for name in own})


def _sort_out(
    labelled: Iterable[Any], unlabelled: Iterable[Any] | None, dev: Iterable[Any] | None, report: Progress
) -> tuple[list[Sentence], list[Sentence], list[Sentence]]:
    """Checked trees, raw sentences and development trees."""
    if any(isinstance(given, str) for given in (labelled, unlabelled, dev)):
        raise ArcvaeError("training takes lists of sentences, not a string; read a file with arcvae.read first")
    given = as_sentences(labelled)
    require_trees(given, "training data")
    trees = [sentence for sentence in given if sentence.has_heads]
    raw = [] if unlabelled is None else as_sentences(unlabelled)
    if len(trees) < len(given):
        report.say(f"{len(given) - len(trees):,} training sentences have no heads and count as unlabelled")
        raw += [sentence for sentence in given if not sentence.has_heads]
    if dev is not None:
        held_out = as_sentences(dev)
        require_trees(held_out, "development data")
    elif len(trees) < 2:
        raise trees[0].error("one tree is too few to hold any out; add trees, or give development data")
    else:
        trees, held_out = hold_out(trees)
        report.say(f"no development data: holding out {len(held_out):,} of the trees, one in ten")
    return trees, raw, held_out
