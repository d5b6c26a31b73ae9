"""Fine-tuning a pretrained encoder on the trees alone, before it is frozen.

A frozen encoder reads each raw sentence once. One that went on learning would read it in every step, twice.
"""

import numpy as np

from arcvae.data.batches import Corpus
from arcvae.methods import Supervised
from arcvae.methods.schedule import Stream
from arcvae.parsing.model import Model
from arcvae.training.progress import Progress
from arcvae.training.step import Optimiser

BATCH_SIZE = 250
RISING_SHARE = 0.1  # of the steps. The encoder's rate rises while the scorers are random, and then falls to 0


def tune_encoder(model: Model, trees: Corpus, seed: int, progress: Progress) -> None:
    settings, encoder = model.method.settings, model.method.network.inputs.pretrained
    if not (encoder and settings.tuning_steps and len(trees)):
        return
    progress.say(f"fine-tuning {settings.pretrained_encoder} on the trees, for {settings.tuning_steps} steps")
    encoder.set_tuning(True)
    method = Supervised(model.method.network, model.vocabulary, settings).train()
    optimiser, steps = Optimiser(method, BATCH_SIZE), settings.tuning_steps
    optimiser.averages = {weight: weight for weight in optimiser.averages}  # a falling rate needs no average
    batches = Stream(trees, BATCH_SIZE, None, np.random.default_rng(seed)).take(steps)
    for step, indices in enumerate(progress.bar(batches, "fine-tuning"), 1):
        share = min(step / (RISING_SHARE * steps), (steps + 1 - step) / ((1 - RISING_SHARE) * steps))
        optimiser.adam.param_groups[1]["lr"] = share * settings.fine_tuning_rate
        optimiser.step(method.supervised_loss, trees.batch(indices, model.device), None)
        if step % 60 == 0:
            progress.say(f"fine-tuning step {step}  arc loss {method.take_log()['arc_loss']:.3f}")
    encoder.set_tuning(settings.fine_tune)
