"""`arcvae.train`, in five stages: prepare the data, resolve the settings, build, run the loop, and finish."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from arcvae.methods import Method, method_class, method_name
from arcvae.parsing.parser import Parser, open_stored, read_stored
from arcvae.pipeline.finish import complete, judge, record_history
from arcvae.pipeline.folds import cross_validate
from arcvae.pipeline.held_out import HeldOut
from arcvae.pipeline.prepare import Data, Given, prepare
from arcvae.pipeline.rival import with_or_without_encoder
from arcvae.runtime.devices import CPU, choose_device, seeded
from arcvae.runtime.errors import ArcvaeError, error_at
from arcvae.runtime.files import PathLike
from arcvae.training.advice import concerns
from arcvae.training.base import drafts_of
from arcvae.training.build import build, tune_encoder
from arcvae.training.checkpoints import RunFolder
from arcvae.training.events import require_tensorboard
from arcvae.training.presets import WORDS_ONLY, Plan, resolve, text_settings
from arcvae.training.progress import Progress
from arcvae.training.record import start_record
from arcvae.training.related import learn_from_related
from arcvae.training.running import Callback, Outputs, run


def train(
    labelled: Iterable[Any],
    unlabelled: Iterable[Any] | None = None,
    *,
    dev: Iterable[Any] | None = None,
    related: Iterable[Any] = (),
    method: str | type[Method] | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    vectors: PathLike | None = None,
    init: Parser | PathLike | None = None,
    seed: int = 1,
    device: str = "auto",
    progress: bool | Progress = True,
    out: PathLike | None = None,
    resume: bool = False,
    skip_bad: bool = False,
    format: str = "auto",
    words_only: bool = False,
    callback: Callback | None = None,
    log: PathLike | None = None,
) -> Parser:
    """Train a parser on trees and, if the method uses them, raw sentences, whose heads are never read.

    `method` defaults to "teacher-vae", or to "supervised" without unlabelled text.
    The network starts from the multilingual model if the data follows Universal Dependencies. Without that model
    and without trees, the default method is "vae".
    `preset` defaults to "fast", or to that of the model `init`, which brings its architecture and weights.
    `settings` changes single values. `words_only` turns off the parts that the papers' systems lack.
    Without `dev`, a few trees are all trained on and scored by cross-validation. Of many, a tenth is held out to
    choose the best epoch. With `dev=[]`, the last epoch is kept and there is no score.
    `related` are trees of another language. They teach the network first, and are never scored.
    `out` is a folder that gets a checkpoint after each epoch, and the model at the end; `resume` continues there.
    `skip_bad` leaves out broken trees, and counts them in a warning.
    `format` says how to read the strings in `unlabelled`; with it, that may be one whole text.
    `callback(point, parser)` gets each point of the learning curve, and the parser as it then is. If it returns True,
    training ends with that epoch. `log` is a folder for TensorBoard's events, with each step's loss terms.
    """
    started = time.perf_counter()
    _check_options(seed, out, resume, log)
    target = choose_device(device)
    report = progress if isinstance(progress, Progress) else Progress(progress)
    folder = RunFolder(out, resume)
    outputs = Outputs(report, folder, callback, log)
    asked = (WORDS_ONLY if words_only else {}) | dict(settings or {})
    # A resumed run keeps the choices that it began with, even if a default has changed since.
    method = method or folder.begun_method()
    changes = folder.begun_defaults() | asked
    if callback:
        changes.setdefault("cross_validation", False)  # a callback expects a score after every epoch
    earlier = _starting_model(init, method)

    given = Given(labelled, unlabelled, dev, format, skip_bad, related)
    data = prepare(given, text_settings(preset, changes, earlier), earlier, folder.begun_tokeniser(), report)

    plan = resolve(method, preset, changes, data, earlier)
    data = _with_raw_text_for(plan, data, vectors, report)
    if plan.settings.base and not earlier:
        report.say("starting from the multilingual model; base=false would start from random weights")
    if plan.settings.base and not data.trees:
        data = replace(data, drafts=drafts_of(data.raw))
    for concern in concerns(plan, asked, data, earlier is not None):
        report.warn(concern)
    record = start_record(plan, asked, data, vectors, earlier, seed, target)
    folder.require_same_run(record)
    if folder.begun and folder.begun.is_finished:
        report.say(f"this run has finished already, and {out} holds its model")
        folder.remove_checkpoint()
        return open_stored(folder.begun, target, plan.kind)

    with _explaining_full_memory(target):
        if folder.begun:
            parser = open_stored(folder.begun, target, plan.kind)
        else:
            with seeded(seed, target):
                parser = build(plan.kind, plan.settings, data, earlier, vectors, target)
                tune_encoder(parser, [] if earlier else data.trees, seed, report)
                learn_from_related(parser, data.related, seed, report)
        parser.record = record | {"seconds": time.perf_counter() - started}

        parser, history = run(parser, data, seed, outputs)

        record_history(parser, history, report)
        complete(parser, data, earlier, report)
        held_out = HeldOut([(parser, data.dev)])
        if data.judged:
            held_out = cross_validate(parser, plan.kind, data, earlier, report)
        judge(parser, held_out, report)
        if plan.settings.encoder_on_trial:
            parser = with_or_without_encoder(parser, plan, asked, data, vectors, report)
        folder.finish(parser)
        return parser


def _check_options(seed: int, out: PathLike | None, resume: bool, log: PathLike | None) -> None:
    if not isinstance(seed, int) or not 0 <= seed < 2**63:
        raise ArcvaeError(f"the seed must be a whole number from 0 up, not {seed!r}")
    if resume and out is None:
        raise ArcvaeError("resume needs out, the folder of the run to continue")
    if log is not None:
        require_tensorboard()
        if out is not None and Path(log).resolve().is_relative_to(Path(out).resolve()):
            raise error_at(log, None, "a model's folder holds only the model; put the log beside it")


def _starting_model(init: Parser | PathLike | None, method: str | type[Method] | None) -> Parser | None:
    """With the class that trained it, the weights of that class's own modules come too."""
    if init is not None and not isinstance(init, Parser):
        stored = read_stored(init)
        kind = method_class(method) if method else None
        init = open_stored(stored, CPU, kind if kind and stored.is_of(kind) else None)
    if init and init.is_multilingual:
        raise ArcvaeError("leave out init: training starts from the multilingual model by itself, wherever that fits")
    return init


def _with_raw_text_for(plan: Plan, data: Data, vectors: PathLike | None, report: Progress) -> Data:
    """The data with such raw text as the method can use."""
    kind, _, settings = plan
    if kind.uses_unlabelled and not data.raw:
        report.warn(f"{method_name(kind)} was given no unlabelled text, so it uses the words of the labelled sentences")
        return replace(data, raw=[tree.unlabelled() for tree in data.trees])
    if data.raw and not (kind.uses_unlabelled or vectors or settings.text_vectors or settings.prior == "rules"):
        report.say(f"{method_name(kind)} training leaves the {len(data.raw):,} unlabelled sentences unused")
        return replace(data, raw=[])
    return data


@contextmanager
def _explaining_full_memory(device: torch.device) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise ArcvaeError(
            f"training ran out of memory on {device}; lower the settings batch_size and unlabelled_batch_size"
        ) from None
