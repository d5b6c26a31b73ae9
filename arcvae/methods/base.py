"""What the training loop asks of a method."""

from collections.abc import Iterable, Iterator, Mapping
from typing import ClassVar

import torch
from torch import Tensor, nn

from arcvae.data.batches import MISSING, Batch
from arcvae.data.vocabulary import RESERVED, Vocabulary
from arcvae.methods.schedule import Phase, TrainingData
from arcvae.model.network import Network
from arcvae.settings import Settings


class Method(nn.Module):
    """Subclass this: add any modules in `__init__`, and write `unlabelled_loss`.

    Losses are sums over words. The loop divides them all by one constant, the words in a mean labelled batch.
    """

    uses_unlabelled: ClassVar[bool] = True
    projective: ClassVar[bool] = False  # whether its scores mean something only among projective trees

    def __init__(self, network: Network, vocabulary: Vocabulary, settings: Settings) -> None:
        super().__init__()
        self.network, self.settings = network, settings
        self.temperatures: dict[str, float] = {}  # these two calibrate its confidence, once it is trained
        self.tail: float | None = None
        self._logged: dict[str, list[tuple[Tensor, int]]] = {}

    def labelled_loss(self, batch: Batch) -> Tensor:
        return self.parsing_loss(batch, *self.network(batch))

    def unlabelled_loss(self, batch: Batch) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} needs an unlabelled_loss, or uses_unlabelled = False")

    def parsing_loss(self, batch: Batch, states: Tensor, scores: Tensor) -> Tensor:
        arcs = self.arc_loss(batch, scores)
        self.log(batch, arc_loss=arcs)
        return arcs + self.naming_loss(batch, states)

    def arc_loss(self, batch: Batch, scores: Tensor) -> Tensor:
        """−Σ_m log q[m, y*_m]"""
        log_q = scores.log_softmax(-1).gather(-1, batch.heads.clamp(min=0)[..., None]).squeeze(-1)
        return -((log_q if self.settings.parse_loss == "log" else log_q.exp()) * (batch.heads != MISSING)).sum()

    def label_loss(self, batch: Batch, states: Tensor) -> Tensor:
        """The cross-entropy of the gold arcs' relations."""
        gold = batch.labels.masked_fill(batch.heads == MISSING, MISSING)
        return cross_entropy(self.network.labels(states, batch.heads.clamp(min=0)), gold)

    def naming_loss(self, batch: Batch, states: Tensor) -> Tensor:
        """What a tree teaches besides its arcs: relations, and tags for the tagger."""
        network, labels = self.network, self.label_loss(batch, states)
        self.log(batch, label_loss=labels)
        loss = self.settings.label_weight * labels
        if network.tagger:
            gold = (batch.tags - RESERVED).clamp(min=MISSING)
            tags = cross_entropy(network.tagger(batch, network.inputs.vectors), gold)
            self.log(batch, tag_loss=tags)
            loss = loss + tags
        return loss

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

    def joint_loss(self, labelled: Batch | None, unlabelled: Batch | None) -> Tensor:
        """α × the labelled loss + (1 − α) × the unlabelled loss."""
        alpha = self.settings.alpha
        terms = [alpha * self.labelled_loss(labelled)] if labelled else []
        terms += [(1 - alpha) * self.unlabelled_loss(unlabelled)] if unlabelled else []
        return sum(terms[1:], terms[0])

    def before_epoch(self, epoch: int, data: TrainingData) -> None:
        """A hook, for instance to choose a new teacher: `data.averaged` is the network that is scored and kept."""

    def after_step(self) -> None:
        """A hook, for instance to update a teacher."""

    def decoding_scores(self, batch: Batch, states: Tensor, scores: Tensor) -> Tensor:
        """The arc scores from which trees are decoded."""
        return scores

    def evidence(self, batch: Batch, states: Tensor) -> Tensor | None:
        """r[m, h] = log p(x_m | head h), without noise, if the method generates each word from its head."""
        return None

    def latent_context(self, batch: Batch, states: Tensor) -> Tensor:
        """The states that `latent_means` reads."""
        return states

    def latent_means(self, states: Tensor) -> Tensor | None:
        """[batch, position, latent], if the method has a latent vector."""
        return None

    def diagnose(self, batches: Iterable[Batch]) -> dict[str, float]:
        """Measurements on development sentences, for the learning curve."""
        return {}

    def concerns(self, diagnosis: Mapping[str, float]) -> list[str]:
        """What the user should be warned of, given `diagnose`'s result."""
        return []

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
    return nn.functional.cross_entropy(scores.flatten(0, 1), gold.flatten(), ignore_index=MISSING, reduction="sum")
