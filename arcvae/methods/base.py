"""The losses that all methods share, and the order in which an epoch takes them."""

from collections.abc import Iterator
from typing import Any, Literal

import torch
from torch import Tensor, nn

from arcvae.data.batches import MISSING, Batch
from arcvae.data.vocabulary import RESERVED, Vocabulary
from arcvae.methods.hooks import Hooks
from arcvae.methods.schedule import Phase, ScheduleSettings, TrainingData
from arcvae.model.network import Network
from arcvae.model.settings import NetworkSettings
from arcvae.runtime.settings import Weight


class Method(Hooks):
    """Subclass this, and write `unlabelled_loss`. Losses are sums over words; docs/new-method.md has the rest."""

    class Settings(NetworkSettings, ScheduleSettings):
        parse_loss: Literal["log", "probability"] = "log"
        label_weight: Weight = 1.0

    running_average: Network  # of the weights in training. It is what is scored and kept, and makes a teacher

    def __init__(self, network: Network, vocabulary: Vocabulary, settings: Any) -> None:
        super().__init__()
        self.network, self.settings = network, settings
        vars(self)["running_average"] = network  # not as a submodule, which would be trained and saved
        self._logged: dict[str, list[tuple[Tensor, int]]] = {}

    def joint_loss(self, labelled: Batch | None, unlabelled: Batch | None) -> Tensor:
        """α × the labelled loss + (1 − α) × the unlabelled loss."""
        alpha = self.settings.alpha
        terms = [alpha * self.labelled_loss(labelled)] if labelled else []
        terms += [(1 - alpha) * self.unlabelled_loss(unlabelled)] if unlabelled else []
        return sum(terms[1:], terms[0])

    def labelled_loss(self, batch: Batch) -> Tensor:
        return self.parsing_loss(batch, *self.network(batch))

    def unlabelled_loss(self, batch: Batch) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} needs an unlabelled_loss, or uses_unlabelled = False")

    def parsing_loss(self, batch: Batch, states: Tensor, scores: Tensor) -> Tensor:
        self.log(batch, arc_loss=(arcs := self.arc_loss(batch, scores)))
        return arcs + self.naming_loss(batch, states)

    def arc_loss(self, batch: Batch, scores: Tensor) -> Tensor:
        """−Σ_m log q[m, y*_m]"""
        log_q = scores.log_softmax(-1).gather(-1, batch.heads.clamp(min=0)[..., None]).squeeze(-1)
        return -((log_q if self.settings.parse_loss == "log" else log_q.exp()) * (batch.heads != MISSING)).sum()

    def label_loss(self, batch: Batch, states: Tensor) -> Tensor:
        gold = batch.labels.masked_fill(batch.heads == MISSING, MISSING)
        return cross_entropy(self.network.labels(states, batch.heads.clamp(min=0)), gold)

    def naming_loss(self, batch: Batch, states: Tensor) -> Tensor:
        """What a tree teaches besides its arcs: relations, and tags for the tagger."""
        self.log(batch, label_loss=(labels := self.label_loss(batch, states)))
        if not self.network.tagger:
            return self.settings.label_weight * labels
        tags = cross_entropy(self.network.tagger(batch, self.network.inputs.vectors), batch.tags - RESERVED)
        self.log(batch, tag_loss=tags)
        return self.settings.label_weight * labels + tags

    def phases(self, epoch: int, data: TrainingData) -> Iterator[Phase]:
        """An epoch, counted from 1. In Wang & Tu's schedule a supervised pass comes before each joint one."""
        joint = self.uses_unlabelled and epoch > self.settings.warmup_epochs
        if not joint or (self.settings.schedule == "paper" and data.has_trees):
            yield Phase("supervised", data.labelled_steps(), self.supervised_loss)
        if joint:
            yield Phase("joint", data.joint_steps(), self.joint_loss)

    def supervised_loss(self, labelled: Batch | None, unlabelled: Batch | None) -> Tensor:
        """For a warm-up: the parsing loss, without the method's own terms."""
        if not self.uses_unlabelled:
            return self.whole_labelled_loss(labelled, unlabelled)
        assert labelled is not None
        return self.parsing_loss(labelled, *self.network(labelled))

    def whole_labelled_loss(self, labelled: Batch | None, unlabelled: Batch | None) -> Tensor:
        assert labelled is not None
        return self.labelled_loss(labelled)

    def log(self, batch: Batch, **sums: Tensor) -> None:
        """Add sums over the batch's words to the learning curve. They stay on the device until it is read."""
        for name, value in sums.items():
            self._logged.setdefault(name, []).append((value.detach(), batch.word_count))  # safe among threads

    def take_log(self) -> dict[str, float]:
        """Means per word since the last call."""
        logged, self._logged = self._logged, {}
        columns = {name: tuple(zip(*entries, strict=True)) for name, entries in sorted(logged.items())}
        return {name: torch.stack(sums).sum().item() / sum(words) for name, (sums, words) in columns.items()}


def cross_entropy(scores: Tensor, gold: Tensor) -> Tensor:
    """Summed over the positions whose gold class is not negative."""
    gold = gold.clamp(min=MISSING).flatten()
    return nn.functional.cross_entropy(scores.flatten(0, 1), gold, ignore_index=MISSING, reduction="sum")
