"""A pretrained encoder can harm a language that it has never seen, so a parser without it competes for the place."""

import time
from dataclasses import replace
from functools import partial

from arcvae.evaluation.attachment import evaluate
from arcvae.parsing.parser import Parser
from arcvae.pipeline.finish import record_scores
from arcvae.pipeline.held_out import HeldOut
from arcvae.pipeline.steps import learn_steps
from arcvae.pipeline.suggest import Request, suggest
from arcvae.runtime.errors import say
from arcvae.training.plan import Data, Plan, has_tags
from arcvae.training.train import train_parser

ENCODER_SETTINGS = ("pretrained_encoder", "pretrained_tagger", "fine_tune", "encoder_on_trial")


def with_or_without_encoder(parser: Parser, request: Request, data: Data, plan: Plan) -> Parser:
    """`parser` has finished its run, with the encoder. It stays unless its rival scores higher."""
    name = parser.settings.pretrained_encoder
    say(f"training a parser without {name}, to see whether that encoder helps")
    started = time.perf_counter()
    rival = _trained_rival(request, data, plan)
    record_scores(rival, HeldOut([(rival, data.dev)]), parser.record.get("expected", {}).get("by", "dev"))
    trial = {"with": _las_in_use(parser, data), "without": _las_in_use(rival, data)}
    helps = trial["with"] >= trial["without"]
    outcome = "keeping the encoder" if helps else "keeping the parser without it"
    say(f"development LAS is {trial['with']:.1f} with {name} and {trial['without']:.1f} without: {outcome}")

    kept = parser if helps else rival
    if not helps:
        rival.record["chosen_over"] = parser.record
    seconds = parser.record["seconds"] + time.perf_counter() - started
    kept.record |= {"encoder_trial": trial, "seconds": seconds}
    return kept


def _trained_rival(request: Request, data: Data, plan: Plan) -> Parser:
    """It has no folder, so that an interruption leaves the first parser's checkpoint there."""
    changes = {name: request.changes[name] for name in plan.asked if name not in ENCODER_SETTINGS}
    preset = "fast" if plan.preset == "pretrained" else plan.preset
    own = suggest(Request(plan.kind, preset, changes | {"cross_validation": False}, None, request.words_only), data)
    plan = replace(plan, preset=preset, settings=own.settings)
    return train_parser(data, plan, learn_steps=partial(learn_steps, data=data, plan=plan))


def _las_in_use(parser: Parser, data: Data) -> float:
    """On input like the raw text. Gold tags that the user will not have would favour the parser that reads tags."""
    if has_tags(data.raw):
        return parser.record["dev"]["las"]
    if "dev_from_text" in parser.record:
        return parser.record["dev_from_text"]["las"]
    return evaluate(data.dev, parser.parse([tree.words for tree in data.dev])).las
