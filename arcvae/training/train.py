"""`arcvae.train`, in five stages: prepare the data, resolve the settings, build, run the loop, and finish."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from arcvae.methods import METHODS, Method, method_class, method_name
from arcvae.parsing.parser import Parser, open_stored, read_stored
from arcvae.runtime.devices import choose_device, own_generator
from arcvae.runtime.errors import ArcvaeError, error_at
from arcvae.runtime.files import PathLike
from arcvae.training.advice import concerns
from arcvae.training.build import build, tune_encoder
from arcvae.training.checkpoints import RunFolder
from arcvae.training.events import require_tensorboard
from arcvae.training.finish import finish
from arcvae.training.prepare import Data, Given, prepare
from arcvae.training.presets import WORDS_ONLY, Plan, resolve, text_settings
from arcvae.training.progress import Progress
from arcvae.training.record import start_record
from arcvae.training.running import Callback, Outputs, run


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
    out: PathLike | None = None,
    resume: bool = False,
    skip_bad: bool = False,
    format: str = "auto",
    words_only: bool = False,
    callback: Callback | None = None,
    log: PathLike | None = None,
) -> Parser:
    """Train a parser on trees and, if the method uses them, raw sentences, whose heads are never read.

    `method` defaults to "teacher-vae"; to "supervised" without unlabelled text, and to "vae" without trees.
    `preset` defaults to "fast", or to that of the model `init`, which brings its architecture and weights.
    `settings` changes single values. `words_only` turns off the parts that the papers' systems lack.
    Without `dev`, a tenth of the trees is held out to choose the best epoch. With `dev=[]`, the last epoch is kept.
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
    folder = None if out is None else RunFolder(out, resume)
    begun = folder.begun if folder else None
    outputs = Outputs(report, folder, callback, log)
    asked = (WORDS_ONLY if words_only else {}) | dict(settings or {})
    method, changes = _as_begun(method, asked, begun.record if begun else {})
    earlier = _starting_model(init, method)

    given = Given(labelled, unlabelled, dev, format, skip_bad)
    data = prepare(given, text_settings(changes), earlier, begun.tokeniser() if begun else None, report)

    plan = resolve(method, preset, changes, data, earlier)
    data = _with_raw_text_for(plan, data, vectors, report)
    for concern in concerns(plan, asked, data, earlier is not None):
        report.warn(concern)
    record = start_record(plan, asked, data, vectors, earlier, seed, target)
    if folder and begun:
        folder.require_same_run(record)
        if begun.is_finished:
            report.say(f"this run has finished already, and {out} holds its model")
            folder.remove_checkpoint()
            return open_stored(begun, target, plan.kind)

    with _naming_the_remedy_for_full_memory(target):
        with _seeded(seed, target):
            if begun:
                parser = open_stored(begun, target, plan.kind)
            else:
                parser = build(plan.kind, plan.settings, data, earlier, vectors, target)
                tune_encoder(parser, [] if earlier else data.trees, seed, report)
            for caution in parser.method.cautions():
                report.warn(caution)
            parser.record = record | {"seconds": time.perf_counter() - started}
            if not report.in_background:
                parser, history = run(parser, data, seed, outputs)
        return finish(parser, data, history, earlier, outputs)
