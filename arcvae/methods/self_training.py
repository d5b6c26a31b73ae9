"""The parser labels the raw text and learns from its own trees."""

from dataclasses import replace

import torch
from torch import Tensor

from arcvae import trees
from arcvae.data.batches import MISSING, Batch
from arcvae.errors import ArcvaeError
from arcvae.methods.base import Method
from arcvae.methods.schedule import TrainingData
from arcvae.model.layers import copy_parameters
from arcvae.model.network import Network


class SelfTraining(Method):
    """Each epoch's teacher is the averaged network as the last epoch left it, without dropout."""

    _teacher: tuple[Network]  # in a tuple, so that it is neither trained nor saved

    def before_epoch(self, epoch: int, data: TrainingData) -> None:
        if not (self.settings.warmup_epochs or data.continued):
            raise ArcvaeError("self-training needs a supervised parser to start from: set warmup_epochs to 1 or more")
        self._teacher = (copy_parameters(data.averaged),)

    def unlabelled_loss(self, batch: Batch) -> Tensor:
        """The parsing loss on the teacher's trees, with no filter for confidence."""
        batch = self.label(batch)
        states, scores = self.network(batch)
        arcs = self.arc_loss(batch, scores)
        self.log(batch, teacher_arc_loss=arcs)
        return arcs + self.settings.label_weight * self.label_loss(batch, states)

    @torch.no_grad()
    def label(self, batch: Batch) -> Batch:
        """Batch by batch, so that an epoch parses only the sentences that it trains on."""
        (teacher,), settings = self._teacher, self.settings
        states, scores = teacher(batch)
        projective = settings.tree == "eisner"
        heads = trees.best_tree(scores, batch.lengths, projective=projective, single_root=settings.single_root)
        labels = teacher.labels.best(states, heads)
        return replace(batch, heads=heads.masked_fill(~batch.is_word, MISSING), labels=labels)
