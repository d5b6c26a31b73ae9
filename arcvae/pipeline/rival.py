"""A pretrained encoder can harm a language that it has never seen, so a parser without it competes for the place."""

import time
from collections.abc import Mapping
from typing import Any

from arcvae.evaluation.attachment import evaluate
from arcvae.parsing.parser import Parser
from arcvae.pipeline.finish import complete, judge, record_history
from arcvae.pipeline.held_out import HeldOut
from arcvae.pipeline.prepare import Data
from arcvae.runtime.devices import seeded
from arcvae.runtime.files import PathLike
from arcvae.training.base import has_tags
from arcvae.training.build import build
from arcvae.training.checkpoints import RunFolder
from arcvae.training.presets import Plan, resolve
from arcvae.training.progress import Progress
from arcvae.training.record import start_record
from arcvae.training.related import learn_from_related
from arcvae.training.running import Outputs, run

ENCODER_SETTINGS = ("pretrained_encoder", "pretrained_tagger", "fine_tune", "tuning_steps", "encoder_on_trial")


def with_or_without_encoder(
    parser: Parser, plan: Plan, asked: Mapping[str, Any], data: Data, vectors: PathLike | None, report: Progress
) -> Parser:
    """`parser` has finished its run, with the encoder. It stays unless its rival scores higher."""
    name = parser.settings.pretrained_encoder
    report.say(f"training a parser without {name}, to see whether that encoder helps")
    started = time.perf_counter()
    rival = _trained_rival(parser, plan, asked, data, vectors, report)
    trial = {"with": _las_in_use(parser, data), "without": _las_in_use(rival, data)}
    helps = trial["with"] >= trial["without"]
    outcome = "keeping the encoder" if helps else "keeping the parser without it"
    report.say(f"development LAS is {trial['with']:.1f} with {name} and {trial['without']:.1f} without: {outcome}")

    kept = parser if helps else rival
    if not helps:
        rival.record["chosen_over"] = parser.record
    seconds = parser.record["seconds"] + time.perf_counter() - started
    kept.record |= {"encoder_trial": trial, "seconds": seconds}
    return kept


def _trained_rival(
    parser: Parser, plan: Plan, asked: Mapping[str, Any], data: Data, vectors: PathLike | None, report: Progress
) -> Parser:
    changes = {name: value for name, value in asked.items() if name not in ENCODER_SETTINGS}
    preset = "fast" if plan.preset == "pretrained" else plan.preset
    plan = resolve(plan.kind, preset, changes, data, None)
    seed = parser.record["seed"]
    with seeded(seed, parser.device):
        rival = build(plan.kind, plan.settings, data, None, vectors, parser.device)
        learn_from_related(rival, data.related, seed, report)
    rival.record = start_record(plan, changes, data, vectors, None, seed, parser.device) | {"seconds": 0.0}
    # The run's folder keeps the first parser's checkpoint, so that an interruption here loses only the rival.
    rival, history = run(rival, data, seed, Outputs(report, RunFolder(None, False)))
    record_history(rival, history, report)
    complete(rival, data, None, report)
    judge(rival, HeldOut([(rival, data.dev)]), report)
    return rival


def _las_in_use(parser: Parser, data: Data) -> float:
    """On input like the raw text. Gold tags that the user will not have would favour the parser that reads tags."""
    if has_tags(data.raw):
        return parser.record["dev"]["las"]
    if "dev_from_text" in parser.record:
        return parser.record["dev_from_text"]["las"]
    return evaluate(data.dev, parser.parse([tree.words for tree in data.dev])).las
