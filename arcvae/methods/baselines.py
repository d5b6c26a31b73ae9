"""The two baselines: training on the trees alone, and training on the parser's own trees of the raw text too."""

from dataclasses import replace

import torch
from torch import Tensor

from arcvae.core.batch import MISSING, Batch
from arcvae.core.fit import copy_parameters
from arcvae.core.method import Method, refer_to
from arcvae.core.network import Network
from arcvae.core.schedule import TrainingData
from arcvae.trees.distribution import TreeDistribution


class Supervised(Method):
    """The parsing loss on the labelled sentences, and nothing else."""

    uses_unlabelled = False
    needs_trees = True
    sums_over_sentences = True


class SelfTraining(Method):
    """Each epoch's teacher is the running average as the last epoch left it, without dropout."""

    needs_trees = True
    sums_over_sentences = True
    teacher: Network

    def before_epoch(self, epoch: int, data: TrainingData) -> None:
        refer_to(self, "teacher", copy_parameters(self.running_average))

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
        states, scores = self.teacher(batch)
        projective = self.settings.tree == "eisner"
        heads = TreeDistribution(scores, batch.lengths, projective, self.settings.single_root).best
        labels = self.teacher.labels.best(states, heads)
        return replace(batch, heads=torch.where(batch.is_word, heads, MISSING), labels=labels)
