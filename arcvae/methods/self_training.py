"""The parser labels the raw text and learns from its own trees."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from arcvae.data.batches import MISSING, Batch
from arcvae.methods.base import Method
from arcvae.methods.schedule import TrainingData
from arcvae.model.network import Network
from arcvae.model.weights import copy_parameters
from arcvae.runtime.errors import ArcvaeError
from arcvae.trees.distribution import TreeDistribution


class SelfTraining(Method):
    """Each epoch's teacher is the running average as the last epoch left it, without dropout."""

    needs_trees = True
    _teacher: Network

    @classmethod
    def preset_changes(cls, preset: str) -> dict[str, Any]:
        return {"warmup_epochs": 75} if preset == "paper" else {"alpha": 0.8}

    def before_epoch(self, epoch: int, data: TrainingData) -> None:
        if not (self.settings.warmup_epochs or data.continued):
            raise ArcvaeError("self-training needs a supervised parser to start from: set warmup_epochs to 1 or more")
        vars(self)["_teacher"] = copy_parameters(self.running_average)  # like that, neither trained nor saved

    def unlabelled_loss(self, batch: Batch) -> Tensor:
        """The parsing loss on the teacher's trees, with no filter for confidence."""
        batch = self.label(batch)
        states, scores = self.network(batch)
        self.log(batch, teacher_arc_loss=(arcs := self.arc_loss(batch, scores)))
        return arcs + self.settings.label_weight * self.label_loss(batch, states)

    @torch.no_grad()
    def label(self, batch: Batch) -> Batch:
        """Batch by batch, so that an epoch parses only the sentences that it trains on."""
        states, scores = self._teacher(batch)
        heads = TreeDistribution(scores, batch.lengths, self.settings.tree == "eisner", self.settings.single_root).best
        labels = self._teacher.labels.best(states, heads)
        return replace(batch, heads=heads.masked_fill(~batch.is_word, MISSING), labels=labels)
