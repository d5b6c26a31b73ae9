"""Which prior over heads a VAE has."""

from collections.abc import Callable
from functools import partial
from typing import Any

from torch import Tensor

from arcvae.data.batches import Batch
from arcvae.data.vocabulary import Vocabulary
from arcvae.model.decoder import HeadPrior
from arcvae.model.network import Network
from arcvae.model.settings import NetworkSettings


class RulePrior(HeadPrior):
    """p(h | m) ∝ exp(rules). The network adds its scores to the same rules, so q starts as the prior."""

    def __init__(self, vocabulary: Vocabulary, settings: NetworkSettings, network: Network) -> None:
        super().__init__(vocabulary, settings)
        vars(self)["network"] = network  # not as a submodule, which would be saved twice

    def scores(self, batch: Batch) -> Tensor:
        network: Any = self.network
        return network.rules(network.tagged(batch)[0])


def chosen(own: type[HeadPrior], network: Network) -> Callable[[Vocabulary, Any], HeadPrior]:
    """A method's own class of prior outranks the setting."""
    return partial(RulePrior, network=network) if network.rules and own is HeadPrior else own
