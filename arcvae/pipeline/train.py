"""`arcvae.train`: prepare the data, suggest settings, call `train_parser`, and judge what it gives."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

from arcvae.core.fit import Point
from arcvae.evaluation.score_lines import score_lines
from arcvae.methods import Method, method_class, method_name
from arcvae.methods.settings import Settings
from arcvae.parsing.parser import Parser, load, open_stored, read_stored
from arcvae.parsing.storage import BUNDLED
from arcvae.parts.reading import remembering
from arcvae.pipeline.annotation.picking import round_of
from arcvae.pipeline.base import base_has_learnt, drafts_of
from arcvae.pipeline.finish import cross_validate, list_doubts, record_scores
from arcvae.pipeline.held_out import HeldOut
from arcvae.pipeline.prepare import Folds, Given, prepare
from arcvae.pipeline.rival import with_or_without_encoder
from arcvae.pipeline.steps import learn_steps
from arcvae.pipeline.suggest import Request, suggest
from arcvae.runtime.devices import CPU, choose_device
from arcvae.runtime.errors import ArcvaeError, error_at, listener, reporting, say, warn
from arcvae.runtime.files import PathLike, as_path
from arcvae.training.checkpoints import RunFolder
from arcvae.training.continuing import preset_of
from arcvae.training.observers import Callback, Observer, TensorBoardLog
from arcvae.training.plan import Data, Plan, has_tags
from arcvae.training.presets import ignored
from arcvae.training.train import train_parser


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
    progress: bool = True,
    out: PathLike | None = None,
    resume: bool = False,
    skip_bad: bool = False,
    format: str = "auto",
    words_only: bool = False,
    callback: Callable[[Point, Parser], object] | None = None,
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
    _check_options(seed, out, resume, log)
    target = choose_device(device)
    folder = RunFolder(out, resume)
    observers: list[Observer] = [] if log is None else [TensorBoardLog(log)]
    asked = dict(settings or {})
    names_method = method is not None
    # A resumed run keeps the choices that it began with, even if a default has changed since.
    method = method or folder.begun_method()
    changes = folder.begun_defaults() | asked
    if callback:
        observers.append(Callback(callback))
        changes.setdefault("cross_validation", False)  # a callback expects a score after every epoch
    earlier = _starting_model(init, method)
    request = Request(method, preset or preset_of(earlier), changes, earlier, words_only)

    with reporting(progress=bool(progress)), remembering():
        given = Given(labelled, unlabelled, dev, format, skip_bad, related)
        data, folds = prepare(given, request.settings, earlier, folder.begun_tokeniser())
        plan = replace(suggest(request, data), seed=int(seed), device=target, vectors=vectors, asked=frozenset(asked))
        plan = replace(plan, settings=plan.settings.changed({"cross_validation": bool(folds)}))
        if plan.settings.base and plan.settings.pretrained_encoder and not (data.trees or names_method):
            say("raw text alone does not improve the model multilingual, so this is that model, unchanged")
            parser = load(BUNDLED["multilingual"], device)
            folder.finish(parser)
            return parser
        if plan.settings.base and not earlier:
            say("starting from a model of 72 other languages; base=false would start from random weights")
        if plan.settings.base and not data.trees:
            data = replace(data, drafts=drafts_of(data.raw, bool(plan.settings.pretrained_encoder)))
        for concern in _concerns(plan, request, data):
            warn(concern)

        trained = partial(_trained, data=data, folds=folds, source="held out" if dev is None else "dev")
        parser = trained(plan, observers=observers, folder=folder)
        if folder.was_finished:
            say(f"this run has finished already, and {out} holds its model")
        elif plan.settings.encoder_on_trial:
            parser = with_or_without_encoder(parser, request, data, plan, trained)
        folder.finish(parser)
        list_doubts(parser, data.trees)
        for line in score_lines(parser.record) if listener().scores else ():
            say(line)
    return parser


def _trained(
    plan: Plan,
    data: Data,
    folds: Folds,
    source: str,
    observers: Sequence[Observer] = (),
    folder: RunFolder | None = None,
) -> Parser:
    """With its steps and its scores. `source` says where any development trees came from."""
    steps = partial(learn_steps, data=data, plan=plan)
    parser = train_parser(data, plan, observers=observers, folder=folder, learn_steps=steps)
    if folder and folder.was_finished:
        return parser
    parser.record["round"] = max(map(round_of, [*data.trees, *data.dev]), default=0)
    if folds:
        cross_validate(parser, data, plan, folds)
    elif data.dev:
        record_scores(parser, HeldOut([(parser, data.dev)]), source)
    return parser


def _check_options(seed: int, out: PathLike | None, resume: bool, log: PathLike | None) -> None:
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**63:
        raise ArcvaeError(f"the seed must be a whole number from 0 up, not {seed!r}")
    if resume and out is None:
        raise ArcvaeError("resume needs out, the folder of the run to continue")
    if log is not None and out is not None and as_path(log).resolve().is_relative_to(as_path(out).resolve()):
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


def _concerns(plan: Plan, request: Request, data: Data) -> Iterator[str]:
    """About settings that do nothing, and about the start from the multilingual model."""
    settings = plan.settings
    # A copy of another run's settings names them all, and chooses none.
    is_a_copy = plan.asked >= Settings.model_fields.keys()
    idle = [] if is_a_copy else ignored(plan.kind, settings, sorted(plan.asked))
    if idle:
        yield f"{method_name(plan.kind)} ignores the {'setting' if len(idle) == 1 else 'settings'} {', '.join(idle)}"
    if "base" in plan.asked and request.settings.base and not settings.base:
        yield "base=true has no effect: it needs the sizes of preset fast, UD trees that are new to it, and no init"
    if settings.base and not (data.trees or has_tags(data.raw) or settings.pretrained_encoder):
        yield "there are neither trees nor tags, so expect a poor parser; the model multilingual may do better"
    if settings.base and base_has_learnt(data.dev):
        yield "the multilingual model has learnt from this treebank, so the scores are too high"
