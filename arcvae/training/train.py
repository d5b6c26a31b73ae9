"""`arcvae.train`: check the input, build a model, run the loop and record what happened."""

import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch

from arcvae.data.batches import Corpus
from arcvae.data.coercion import each_sentence
from arcvae.data.overlap import without
from arcvae.evaluation.attachment import evaluate
from arcvae.methods import METHODS, NEED_NO_TREES, Method, method_class, method_name
from arcvae.methods.identity import class_key
from arcvae.methods.presets import Settings, ignored
from arcvae.methods.schedule import TrainingData
from arcvae.parsing.calibration import calibrate
from arcvae.parsing.parser import Parser, load
from arcvae.parsing.storage import stored_run
from arcvae.runtime.cores import own_generator
from arcvae.runtime.devices import choose_device
from arcvae.runtime.errors import ArcvaeError, error_at
from arcvae.runtime.files import RECORD_FORMAT, PathLike
from arcvae.text.morphology import train_morphology
from arcvae.training.building import build, read_word_order
from arcvae.training.checkpoints import Checkpoints, require_usable_folder
from arcvae.training.choosing import as_begun, choose_settings, for_text, preset_of
from arcvae.training.events import require_tensorboard
from arcvae.training.loop import Callback, fit
from arcvae.training.material import Material, leaks, sort_out, tag_concerns, with_raw, without_unusable_tags
from arcvae.training.progress import Progress
from arcvae.training.record import describe_data, describe_machine, weights_hash
from arcvae.training.text import score_from_text, tokenised
from arcvae.training.tuning import tune_encoder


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
    `settings` changes single values.
    Without `dev`, every tenth tree is held out to choose the best epoch. Without any trees, the last epoch is kept.
    `out` is a folder that gets a checkpoint after each epoch, and the model at the end; `resume` continues there.
    `skip_bad` leaves out broken trees, and counts them in a warning.
    `format` says how to read the strings in `unlabelled`; with it, that may be one whole text.
    `words_only` trains as the papers do: no tokeniser, no plain spellings, and no outputs but trees and tags.
    `callback(point, parser)` gets each point of the learning curve, and the parser as it then is. If it returns True,
    training ends with that epoch. `log` is a folder for TensorBoard's events, with each step's loss terms.
    """
    if log is not None:
        require_tensorboard()
        if out is not None and Path(log).resolve().is_relative_to(Path(out).resolve()):
            raise error_at(log, None, "a model's folder holds only the model; put the log beside it")
    target = choose_device(device)
    report = progress if isinstance(progress, Progress) else Progress(progress)
    if not isinstance(seed, int) or not 0 <= seed < 2**63:
        raise ArcvaeError(f"the seed must be a whole number from 0 up, not {seed!r}")
    if out is not None:
        require_usable_folder(out, resume)
    elif resume:
        raise ArcvaeError("resume needs out, the folder of the run to continue")
    begun = {} if out is None else stored_run(out)
    method = method or next((name for name in METHODS if name == begun.get("method")), None)  # defaults may change
    started = time.perf_counter()
    words_only = not begun.get("reads_text") if begun else words_only
    if any(isinstance(given, str) for given in (labelled, dev, unlabelled if format == "auto" else None)):
        raise ArcvaeError("training takes lists of sentences, not a string; read a file with arcvae.read first")
    material = sort_out(labelled, dev, skip_bad, report)
    if init is not None and not isinstance(init, Parser):  # with the class that trained it, its own weights come too
        own = method_class(method) if method else None
        init = load(
            init, "cpu", method=own if own and (class_key(own) or "") == stored_run(init).get("class") else None
        )
    earlier, tokeniser = init.model if init else None, None
    text = each_sentence(() if unlabelled is None else unlabelled, format)
    if not words_only:
        text = without(text, material.dev) if dev is None else text
        tokeniser, text = tokenised(text, material, earlier.tokeniser if earlier else None)
    material = with_raw(material, text)
    trees, raw, held_out = material if words_only else without_unusable_tags(material, report)
    kind = method_class(method or ("supervised" if not raw else "teacher-vae" if trees else "vae"))
    name, key = method_name(kind), class_key(kind)
    if not trees and kind.needs_trees:
        raise ArcvaeError(f"{name} needs trees; without any, choose from {NEED_NO_TREES}")

    preset, changes = preset or preset_of(earlier), dict(settings or {})
    defaults = as_begun(begun, preset) if words_only else for_text(preset, earlier)
    chosen = choose_settings(kind, preset, defaults | changes, earlier, trees, raw)
    if not trees and chosen.prior != "rules":
        remedy = "; for text with universal tags, set prior=rules" * (not earlier)
        report.warn(f"there are no trees, so nothing tells the model what syntax is; expect a very poor parser{remedy}")
    is_a_copy = changes.keys() >= Settings.model_fields.keys()  # of another run's settings, and no choice
    if not is_a_copy and (idle := ignored(kind, chosen, changes)):
        report.warn(f"{name} ignores the setting{'s' * (len(idle) > 1)} {', '.join(idle)}")
    if kind.uses_unlabelled and not raw:
        report.warn(f"{name} was given no unlabelled text, so it uses the words of the labelled sentences")
        raw = [sentence.unlabelled() for sentence in trees]
    elif raw and not kind.uses_unlabelled and not (vectors or chosen.text_vectors or chosen.prior == "rules"):
        report.say(f"{name} training leaves the {len(raw):,} unlabelled sentences unused")
        raw = []

    material = Material(trees, raw, held_out)
    for concern in leaks("development", held_out, material):
        report.warn(concern)
    for concern in tag_concerns(material, chosen.tagger) if chosen.tags else ():
        report.warn(concern)

    record: dict[str, Any] = {
        "format": RECORD_FORMAT,
        "method": name,
        "class": key,
        "preset": preset,
        "seed": seed,
        "settings": chosen.model_dump(mode="json"),
        "data": describe_data(trees, raw, held_out, vectors),
        **({} if words_only else {"reads_text": True}),
        "continued": earlier is not None,
        "init": earlier and weights_hash(earlier.method),
        "machine": describe_machine(target, chosen.precision),
    }
    checkpoints = None if out is None else Checkpoints(out, record)
    if checkpoints and resume and (finished := checkpoints.finished_model(kind)):
        report.say(f"this run has finished already, and {out} holds its model")
        finished.method.to(target)
        return Parser(finished)

    with ExitStack() as seeded:
        seeded.enter_context(torch.random.fork_rng(devices=[target] if target.type == "cuda" else []))
        torch.manual_seed(seed)
        model = build(kind, chosen, trees, raw, vectors, earlier, plain=not words_only)
        model.method.to(target)
        model.record, model.tokeniser = record, tokeniser
        for caution in model.method.cautions():
            report.warn(caution)
        if report.in_background:  # torch's global generator goes back to the caller, who carries on meanwhile
            seeded.close()
            seeded.enter_context(own_generator(seed))
        indexer = model.indexer
        data = TrainingData(Corpus(trees, indexer, with_trees=True), Corpus(raw, indexer), chosen, seed)
        data.continued = earlier is not None
        read_word_order(model, [*trees, *raw])
        if not (begun or earlier):  # or the weights to come are tuned already
            tune_encoder(model, data.labelled.corpus, seed, report)
        if pretrained := model.method.network.inputs.pretrained:
            seeded.enter_context(pretrained.remembering())
        report.say(
            f"training {name} on {target}: {len(trees):,} labelled, {len(raw):,} unlabelled and "
            f"{len(held_out):,} development sentences; {chosen.tree} decoding"
        )
        preparation = time.perf_counter() - started
        parser, history = fit(model, data, held_out, report, checkpoints, callback, log)

    best = history.best
    report.say(f"kept epoch {best['epoch']}" + (f", with development UAS {best['dev_uas']:.2f}" if held_out else ""))
    if kind.uses_unlabelled and chosen.schedule == "mixed" and best["epoch"] <= chosen.warmup_epochs:
        report.warn("the best epoch came before any unlabelled text was used, so this parser is a supervised one")
    record |= {"seconds": preparation + history.seconds, "best": best, "curve": history.curve}
    if not words_only:
        learnt = train_morphology(trees, indexer.as_read, seed)
        parser.model.morphology = learnt or (earlier.morphology if earlier else None)
    if held_out:
        calibrate(parser, held_out)
        record["dev"] = (scores := evaluate(held_out, parser.parse(held_out))).summary()
        if from_text := not words_only and score_from_text(parser, held_out):
            record["dev_from_text"] = from_text.summary()
            report.say(f"development, from gold words: {scores}\ndevelopment, from raw text:   {from_text}")
    if checkpoints:
        checkpoints.finish(parser.model)
    return parser
