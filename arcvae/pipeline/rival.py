"""A pretrained encoder can harm a language that it has never seen, so a parser without it competes for the place."""

from collections.abc import Callable
from dataclasses import replace

from arcvae.data.splits import evenly_spaced
from arcvae.evaluation.attachment import evaluate
from arcvae.parsing.parser import Parser
from arcvae.pipeline.suggest import Request, suggest
from arcvae.runtime.errors import reporting, say
from arcvae.training.base_weights import base_model
from arcvae.training.plan import Data, Plan, has_tags

ENCODER_SETTINGS = ("pretrained_encoder", "pretrained_tagger", "fine_tune", "encoder_on_trial")
KNOWN_LANGUAGE_LAS = 40  # before any training; Tamil, which XLM-R knows, has about 50, and Wolof about 15


def with_or_without_encoder(
    parser: Parser, request: Request, data: Data, plan: Plan, trained: Callable[[Plan], Parser]
) -> Parser:
    """`parser` has the encoder, and stays unless its rival scores higher. `trained` gives a scored parser."""
    name = parser.settings.pretrained_encoder
    if "dev" not in parser.record or (parser.settings.base and _is_known_language(data)):
        return parser
    say(f"{name} may not know this language, so a parser without it is trained too")
    changes = {key: request.changes[key] for key in plan.asked if key not in ENCODER_SETTINGS}
    changes["cross_validation"] = plan.settings.cross_validation
    preset = "fast" if plan.preset == "pretrained" else plan.preset
    without = suggest(Request(plan.kind, preset, changes, None, request.words_only), data)
    rival = trained(replace(plan, preset=preset, settings=without.settings))

    # Gold tags that the user will not have would say little of either parser.
    scores = "dev_from_text" if "dev_from_text" in parser.record and not has_tags(data.raw) else "dev"
    trial = {"with": parser.record[scores]["las"], "without": rival.record[scores]["las"]}
    helps = trial["with"] >= trial["without"]
    outcome = "keeping the encoder" if helps else "keeping the parser without it, which preset fast trains sooner"
    say(f"LAS is {trial['with']:.0f} with {name} and {trial['without']:.0f} without: {outcome}")

    kept = parser if helps else rival
    if not helps:
        rival.record["chosen_over"] = parser.record
    kept.record |= {"encoder_trial": trial, "seconds": parser.record["seconds"] + rival.record["seconds"]}
    return kept


def _is_known_language(data: Data) -> bool:
    sample = evenly_spaced(data.trees, 200)
    with reporting(on_warning=lambda message: None):
        parses = base_model(has_encoder=True).parse([tree.words for tree in sample])
    return evaluate(sample, parses).las >= KNOWN_LANGUAGE_LAS
