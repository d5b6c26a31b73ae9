"""Trials of ways to make the VAE's decoder help the parser, on development data, and a test of the best.

    python scripts/decoder_trials.py [TREEBANK "TRIAL" ...]
    python scripts/decoder_trials.py --test GLOVE_FILE

Each trial that reports/tuning/decoder lacks is trained, in two to four minutes on a core. The table there is then
rewritten. A trial is a method and its changes, as in "vae sides=true".
With --test, the best of them trains on the seven languages of main_results, for the notebook `decoder`.
"""

import sys
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor, nn

import arcvae
from arcvae.data.batches import Batch
from arcvae.data.vocabulary import RESERVED
from arcvae.experiments import Variant, run_grid
from arcvae.methods import VAE, TeacherVAE
from arcvae.model.encoder import coin
from arcvae.runtime.files import RECORD_FORMAT, read_json, write_json, write_text
from arcvae.views.reporting.tables import to_markdown

FOLDER = Path(__file__).parents[1] / "reports/tuning/decoder"
SHARED = {"tagger": False, "characters": False, "text_vectors": 50, "tree": "eisner"}
SHARED |= {"warmup_epochs": 3, "epochs": 14, "patience": 14, "epoch_steps": 100, "batch_size": 400}


class Remedied(VAE):
    """Each remedy is off by default."""

    class Settings(VAE.Settings):
        gold_heads: float = 0  # the weight of reconstructing labelled sentences from their true heads
        sides: bool = False  # the decoder is told on which side the dependent stands
        generate: str = "words"  # or "tags", or "words+tags"
        hide: float = 0  # the share of raw words that z does not read. Only they are reconstructed
        hide_their_tags: bool = False

    def __init__(self, network: Any, vocabulary: Any, settings: Any) -> None:
        super().__init__(network, vocabulary, settings)
        self.to_right = nn.Linear(settings.latent_size, settings.latent_size)
        self.tag_decoder = nn.Linear(settings.latent_size, RESERVED + len(vocabulary.tags))

    def log_p_word(self, batch: Batch, z: Tensor) -> Tensor:
        r = self._generated(batch, z)
        is_left = batch.positions[:, None] < batch.positions
        return torch.where(is_left, r, self._generated(batch, self.to_right(z))) if self.settings.sides else r

    def _generated(self, batch: Batch, z: Tensor) -> Tensor:
        tags = batch.tags.clamp(min=0)[:, None].expand(-1, z.shape[1], -1)
        r = self.tag_decoder(z).float().log_softmax(-1).gather(-1, tags).mT * ("tags" in self.settings.generate)
        return r + self.decoder(z, batch.targets) if "words" in self.settings.generate else r

    def reconstruct(self, batch: Batch, states: Tensor, q: Tensor, counted: Tensor) -> Tensor:
        z, kl_z = self.sample_latents(batch, states, q)
        return ((q * self.log_p_word(batch, z)).sum(-1) * counted).sum() - self.settings.beta_z * kl_z.sum()

    def labelled_loss(self, batch: Batch) -> Tensor:
        states, scores = self.network(batch)
        loss, weight = self.parsing_loss(batch, states, scores), self.settings.gold_heads
        gold = (batch.heads[..., None] == batch.positions).float()
        return loss - weight * self.reconstruct(batch, states, gold, batch.is_word) if weight else loss

    def unlabelled_loss(self, batch: Batch) -> Tensor:
        if not self.settings.hide:
            return super().unlabelled_loss(batch)
        hidden = coin(self.settings.hide, batch.words) & batch.is_word
        states, scores = self.network(batch.hiding(hidden, hidden & self.settings.hide_their_tags))
        q = scores.softmax(-1)
        return -self.reconstruct(batch, states, q.detach().lerp(q, self.settings.head_gradient), hidden)


class RemediedTeacher(Remedied, TeacherVAE):
    """The teacher's heads stand for the posterior, and the student's for the prior: a bound on the hidden words."""

    class Settings(Remedied.Settings, TeacherVAE.Settings):
        decoders_vote: float = 0  # the weight of the student's r among the teacher's scores, at hidden words

    def unlabelled_loss(self, batch: Batch) -> Tensor:
        settings, teacher = self.settings, self.running_average
        hidden, hidden_tags = (coin(p, batch.words) & batch.is_word for p in (settings.hide_words, settings.hide_tags))
        hidden_tags = hidden_tags | hidden & settings.hide_their_tags
        states, scores = self.network(batch.hiding(hidden, hidden_tags))
        z, kl_z = self.sample_latents(batch, states, scores)
        r = self.log_p_word(batch, z) * hidden[..., None]
        with torch.no_grad():
            teachers_states, teachers_scores = teacher(batch)
            posterior = self.prior(teachers_scores + settings.decoders_vote * r, batch)
            teachers_labels = teacher.labels(teachers_states, heads := posterior.argmax(-1))
        assert self.tag_guesser
        guessed = nn.functional.cross_entropy(
            self.tag_guesser(states).mT, (batch.tags - RESERVED).clamp(min=0), reduction="none"
        )
        return (
            -(posterior * scores.log_softmax(-1)).sum()
            - settings.reconstruction * ((posterior * r).sum() - settings.beta_z * kl_z.sum())
            + settings.teach_relations * self.imitate(teachers_labels, self.network.labels(states, heads), batch)
            + settings.guess_tags * (guessed * hidden_tags).sum()
        )


BEST = Variant("tag decoder", Remedied, {"sides": True, "generate": "tags", "gold_heads": 0.5})


def run(treebank: str, trial: str) -> None:
    if (file := FOLDER / f"{treebank}-{trial.replace(' ', '-')}.json").exists():
        return
    name, *changes = trial.split()
    kinds: dict[str, Any] = {"vae": Remedied, "bound": RemediedTeacher}
    settings = SHARED | {"alpha": 0.5 if name in ("teacher-vae", "bound") else 0.8}
    settings |= dict(change.split("=") for change in changes)
    bank, method = arcvae.treebank(treebank), kinds.get(name, name)
    parser = arcvae.train(*bank.split(), dev=bank.dev, method=method, settings=settings, words_only=True)
    write_json(file, parser.record | {"trial": trial, "treebank": {"name": treebank}})


def tabulate() -> None:
    records = [read_json(file, RECORD_FORMAT) for file in sorted(FOLDER.glob("*.json"))]
    rows = pd.DataFrame({"trial": r["trial"], "data": r["treebank"]["name"], "UAS": r["dev"]["uas"]} for r in records)
    table = rows.pivot(index="trial", columns="data", values="UAS").reset_index()
    write_text(FOLDER / "scores.md", to_markdown(table) + "\n")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--test"]:
        runs_dir = FOLDER.parents[1] / "runs"
        run_grid("converged", methods=[BEST], english_vectors=sys.argv[2], runs_dir=runs_dir)
    else:
        for pair in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
            run(*pair)
        tabulate()
