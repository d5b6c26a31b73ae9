"""What a parser learns from its trees besides its network: the rules that they follow, and lemmas and features."""

from arcvae.parsing.parser import Parser
from arcvae.parsing.steps import Step
from arcvae.pipeline.morphology.filling import Filling
from arcvae.pipeline.morphology.model import train_morphology
from arcvae.pipeline.validity.mending import Mending, rules_of
from arcvae.pipeline.validity.rules import rules_followed
from arcvae.training.plan import Data, Plan


def learn_steps(parser: Parser, data: Data, plan: Plan) -> dict[str, Step]:
    init = plan.init
    steps: dict[str, Step] = {}
    if parser.settings.valid_trees:
        trees = data.trees or data.drafts
        rules = rules_of(init) if init and not trees else frozenset(rules_followed(trees))
        if rules:
            steps["rules"] = Mending(rules)
    if parser.settings.morphology:
        filling = init.steps.get("morphology") if init else None
        earlier = filling.model if isinstance(filling, Filling) else None
        model = train_morphology(data.trees, parser.indexer.as_read, plan.seed, earlier=earlier)
        if model:
            steps["morphology"] = Filling(model, obeys_rules="rules" in steps)
    return steps
