"""Trees of a related language. They teach the network before the user's own do, and nothing else reads them."""

from collections.abc import Sequence

from arcvae.core.batch import Corpus
from arcvae.core.schedule import TrainingData
from arcvae.data.sentence import Sentence, universal
from arcvae.methods import Supervised
from arcvae.parsing.parser import Parser
from arcvae.runtime.errors import say
from arcvae.runtime.progress import bar
from arcvae.training.sharing import optimiser_for

EPOCHS = 4  # of the run's own length


def learn_from_related(parser: Parser, related: Sequence[Sentence], seed: int) -> None:
    if not related:
        return
    steps = EPOCHS * parser.settings.epoch_steps
    say(f"learning from {len(related):,} related trees first, for {steps} steps")
    trees = Corpus([_with_known_relations(tree, parser) for tree in related], parser.indexer, with_trees=True)
    data = TrainingData(trees, Corpus([], parser.indexer), parser.settings, seed)
    method = Supervised(parser.method.network, parser.vocabulary, parser.settings).train()
    optimiser = optimiser_for(method, data)
    for batch in bar(data.labelled.take(steps), "related trees"):
        optimiser.step(method.supervised_loss, (batch, None))
    parser.method.network.load_state_dict(optimiser.averaged.network.state_dict())


def _with_known_relations(tree: Sentence, parser: Parser) -> Sentence:
    """A subtype that only the other language has counts as its universal relation."""
    known = parser.indexer.labels
    labels = [label and (label if label in known else universal(label)) for label in tree.labels]
    return Sentence(tree.words, tree.tags, tree.heads, labels)
