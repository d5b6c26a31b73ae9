"""The one training loop. It knows no method by name."""

import math
import time
from collections.abc import Sequence
from typing import Any

import torch

from arcvae.data.batches import Corpus, Indexer
from arcvae.data.sentence import Sentence
from arcvae.data.vocabulary import Vocabulary
from arcvae.errors import ArcvaeError
from arcvae.evaluation.attachment import evaluate
from arcvae.methods import Method
from arcvae.methods.schedule import TrainingData
from arcvae.parser import Parser
from arcvae.training.optimiser import Optimiser
from arcvae.training.progress import Progress

Point = dict[str, Any]  # one evaluation on the learning curve
DIAGNOSIS_SENTENCES = 500


def fit(
    method: Method, vocabulary: Vocabulary, data: TrainingData, dev: Sequence[Sentence], progress: Progress
) -> tuple[Method, list[Point], Point]:
    """The averaged weights that scored best on `dev`, the learning curve, and its point for those weights."""
    settings, started = method.settings, time.perf_counter()
    optimiser = Optimiser(method.train(), data)
    averaged = optimiser.averaged
    parser, data.averaged = Parser(averaged, vocabulary), averaged.network
    sample = Corpus(dev[:: math.ceil(len(dev) / DIAGNOSIS_SENTENCES)], Indexer(vocabulary))
    curve: list[Point] = []
    best: Point = {}
    best_weights = {}
    warned: set[str] = set()

    for epoch in range(1, settings.epochs + 1):
        method.before_epoch(epoch, data)
        for phase in method.phases(epoch, data):
            for step in progress.bar(phase.steps, f"epoch {epoch}/{settings.epochs}"):
                optimiser.step(phase.loss, step)

            point: Point = {"epoch": epoch, "phase": phase.name, "step": optimiser.steps, **method.take_log()}
            _require_finite(method, epoch)
            scores = evaluate(dev, parser.parse(dev))
            point |= {"dev_uas": scores.uas, "dev_las": scores.las, "tags": scores.tags}
            if any(unlabelled is not None for _, unlabelled in phase.steps):
                point |= _diagnose(averaged, sample, optimiser.device)
                for concern in set(averaged.concerns(point)) - warned:
                    warned.add(concern)
                    progress.warn(f"epoch {epoch}: {concern}")
            point["seconds"] = time.perf_counter() - started
            curve.append(point)
            progress.evaluation(point, parser)
            if not best or (scores.uas, scores.las) >= (best["dev_uas"], best["dev_las"]):
                best, best_weights = point, {k: v.clone() for k, v in averaged.state_dict().items()}
        if epoch - best["epoch"] >= settings.patience:
            break

    averaged.load_state_dict(best_weights)
    return averaged, curve, best


@torch.no_grad()
def _diagnose(method: Method, sample: Corpus, device: torch.device) -> dict[str, float]:
    return method.diagnose(sample.batch(indices, device) for indices in sample.group(method.settings.batch_size))


def _require_finite(method: Method, epoch: int) -> None:
    for name, parameter in method.named_parameters():
        if not parameter.isfinite().all():
            raise ArcvaeError(f"training diverged in epoch {epoch}: {name} is not finite; lower learning_rate")
