"""What all training methods share: the parsing loss, the order of an epoch, and all that a method can override."""

import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from .batch import MISSING, RESERVED, Batch, Vocabulary
from .network import Network
from .schedule import Phase, TrainingClock, TrainingData
from .settings import NetworkSettings, ScheduleSettings, Weight


class Method(nn.Module):
    """Subclass this, and write `unlabelled_loss`. Losses are sums over words. See docs/reference/own-methods.md."""

    class Settings(NetworkSettings, ScheduleSettings):
        label_weight: Weight = 1.0

    encoder_class: ClassVar[type[nn.Module] | None] = None  # in place of the encoder that the settings choose
    uses_unlabelled: ClassVar[bool] = True
    needs_trees: ClassVar[bool] = False
    projective: ClassVar[bool] = False  # whether its scores mean something only among trees without crossing arcs
    sums_over_sentences: ClassVar[bool] = False  # whether parts of a batch may be worked on apart, and added up
    defined_at: ClassVar[float] = 0.0  # tells whether the class's file has been edited since

    running_average: Network  # of the weights in training. It is what is scored and kept, and can be a teacher

    def __init_subclass__(cls) -> None:
        # A subclass may change the loss, so it does not inherit the promise that the loss is a sum.
        cls.sums_over_sentences = vars(cls).get("sums_over_sentences", False)
        cls.defined_at = time.time()

    def __init__(self, network: Network, vocabulary: Vocabulary, settings: Any) -> None:
        super().__init__()
        if self.encoder_class:
            network.encoder = self.encoder_class(network.inputs.size, network.state_size, settings)
        self.network = network
        self.vocabulary = vocabulary
        self.settings = settings
        self.training_clock = TrainingClock()
        self.logged: list[tuple[str, Tensor, int]] = []  # each term's name, its sum over a batch, and the words
        refer_to(self, "running_average", network)

    # The losses

    def joint_loss(self, labelled: Batch | None, unlabelled: Batch | None) -> Tensor:
        """α × the labelled loss + (1 − α) × the unlabelled loss."""
        alpha = self.settings.alpha
        loss: Any = 0
        if labelled:
            loss = loss + alpha * self.labelled_loss(labelled)
        if unlabelled:
            loss = loss + (1 - alpha) * self.unlabelled_loss(unlabelled)
        return loss

    def labelled_loss(self, batch: Batch) -> Tensor:
        states, scores = self.network(batch)
        return self.parsing_loss(batch, states, scores)

    def unlabelled_loss(self, batch: Batch) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} needs an unlabelled_loss, or uses_unlabelled = False")

    def parsing_loss(self, batch: Batch, states: Tensor, scores: Tensor) -> Tensor:
        arcs = self.arc_loss(batch, scores)
        self.log(batch, arc_loss=arcs)
        return arcs + self.naming_loss(batch, states)

    def arc_loss(self, batch: Batch, scores: Tensor) -> Tensor:
        """−Σ_m log q[m, y*_m], where q is the softmax of each word's scores over its heads."""
        return cross_entropy(scores, batch.heads)

    def naming_loss(self, batch: Batch, states: Tensor) -> Tensor:
        """What a tree teaches besides its arcs: relations, and tags for a tagger."""
        labels = self.label_loss(batch, states)
        self.log(batch, label_loss=labels)
        loss = self.settings.label_weight * labels
        if self.network.tagger:
            tags = cross_entropy(self.network.tag_scores(batch), batch.tags - RESERVED)
            self.log(batch, tag_loss=tags)
            loss = loss + tags
        return loss

    def label_loss(self, batch: Batch, states: Tensor) -> Tensor:
        gold = torch.where(batch.heads == MISSING, MISSING, batch.labels)
        return cross_entropy(self.network.labels(states, batch.heads.clamp(min=0)), gold)

    # The order of an epoch

    def phases(self, epoch: int, data: TrainingData) -> Iterator[Phase]:
        """An epoch, counted from 1. In Wang & Tu's schedule a supervised pass comes before each joint one."""
        is_joint = self.uses_unlabelled and epoch > self.settings.warmup_epochs
        if not is_joint or (self.settings.schedule == "paper" and data.has_trees):
            yield Phase("supervised", data.labelled_steps(), self.supervised_loss)
        if is_joint:
            yield Phase("joint", data.joint_steps(), self.joint_loss)

    def supervised_loss(self, labelled: Batch | None, unlabelled: Batch | None) -> Tensor:
        """The loss of a pass without raw text. As a warm-up, it leaves out the method's own terms."""
        assert labelled
        if self.uses_unlabelled:
            return Method.labelled_loss(self, labelled)
        return self.labelled_loss(labelled)

    def before_epoch(self, epoch: int, data: TrainingData) -> None:
        """For instance, to choose a new teacher."""

    def after_step(self) -> None:
        """For instance, to update a teacher."""

    # What a parse shows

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
        """[batch, position, latent], if the method has a latent vector for each word."""
        return None

    # What the user hears

    def cautions(self) -> list[str]:
        """What to warn of before training."""
        return []

    def diagnose(self, batches: Iterable[Batch]) -> dict[str, float]:
        """Measurements on development sentences, for the learning curve."""
        return {}

    def concerns(self, diagnosis: Mapping[str, float]) -> list[str]:
        """What to warn of, given those measurements."""
        return []

    def log(self, batch: Batch, **sums: Tensor) -> None:
        """Add sums over the batch's words to the learning curve. They stay on the device until it is read."""
        for name, value in sums.items():
            self.logged.append((name, value.detach(), batch.word_count))

    def take_log(self) -> dict[str, float]:
        """Each term's mean per word since the last call."""
        means = means_per_word(self.logged)
        self.logged = []
        return {name: mean.item() for name, mean in means.items()}


def means_per_word(logged: list[tuple[str, Tensor, int]]) -> dict[str, Tensor]:
    means = {}
    for name in sorted({name for name, _, _ in logged}):
        sums = [value for other, value, _ in logged if other == name]
        words = sum(count for other, _, count in logged if other == name)
        means[name] = torch.stack(sums).sum() / words
    return means


def cross_entropy(scores: Tensor, gold: Tensor) -> Tensor:
    """Summed over the positions whose gold class is not negative. `scores` is [batch, position, class]."""
    gold = gold.clamp(min=MISSING).flatten()
    return nn.functional.cross_entropy(scores.flatten(0, 1), gold, ignore_index=MISSING, reduction="sum")


def refer_to(owner: nn.Module, name: str, module: nn.Module) -> None:
    """Set an attribute without making it a submodule, which would be trained and saved with its owner."""
    vars(owner)[name] = module
