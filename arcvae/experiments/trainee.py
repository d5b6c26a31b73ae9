"""A model that is ready for its steps to be timed."""

import torch

from arcvae.data.batches import Corpus
from arcvae.data.splits import Split
from arcvae.methods import Method
from arcvae.methods.presets import Settings
from arcvae.methods.schedule import Step, TrainingData
from arcvae.runtime.files import PathLike
from arcvae.training.building import build
from arcvae.training.choosing import resolve
from arcvae.training.sharing import take_step
from arcvae.training.step import Optimiser


class Trainee:
    def __init__(
        self,
        kind: type[Method],
        settings: Settings,
        split: Split,
        device: torch.device,
        vectors: PathLike | None = None,
    ) -> None:
        (trees, raw), settings = split, resolve(settings, split[0], kind.projective)
        self.model = model = build(kind, settings, trees, raw, vectors)
        self.data = TrainingData(Corpus(trees, model.indexer, with_trees=True), Corpus(raw, model.indexer), settings, 1)
        self.optimiser = Optimiser(model.method.to(device), self.data.words_per_batch)
        self.data.averaged = model.method.running_average
        model.method.before_epoch(settings.warmup_epochs + 1, self.data)

    def steps(self) -> list[Step]:
        """An epoch's, with raw text in each if the method uses any."""
        return self.data.joint_steps() if self.model.method.uses_unlabelled else self.data.labelled_steps()

    def take(self, step: Step) -> torch.Tensor:
        method = self.model.method
        loss = method.joint_loss if method.uses_unlabelled else method.supervised_loss
        return take_step(self.optimiser, self.data, loss, step)
