"""The parser's network, which every method trains."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from arcvae.data.batches import MISSING, Batch
from arcvae.data.vocabulary import RESERVED, UNKNOWN, Vocabulary
from arcvae.model.attention import SelfAttention
from arcvae.model.inputs import Inputs
from arcvae.model.layers import BiLSTM
from arcvae.model.scorers import AdditiveArcScorer, ArcScorer, LabelScorer
from arcvae.model.tagger import Tagger
from arcvae.settings import Settings
from arcvae.trees.chart import FORBIDDEN


class Network(nn.Module):
    def __init__(self, vocabulary: Vocabulary, settings: Settings) -> None:
        super().__init__()
        self.state_size = 2 * settings.lstm_size
        self.self_attachment = settings.self_attachment
        self.inputs = Inputs(vocabulary, settings)
        self.encoder = (
            BiLSTM(self.inputs.size, settings.lstm_size, settings.layers, settings.dropout)
            if settings.encoder == "bilstm"
            else SelfAttention(
                self.inputs.size, self.state_size, settings.layers, settings.attention_heads, settings.dropout
            )
        )
        self.arcs = (ArcScorer if settings.scorer == "biaffine" else AdditiveArcScorer)(self.state_size, settings)
        self.labels = LabelScorer(self.state_size, vocabulary, settings)
        self.tagger = Tagger(vocabulary, settings) if settings.tagger else None

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """States [batch, position, feature] and arc scores [batch, dependent, head]."""
        states = self.encoder(self.embed(batch), batch.lengths)
        is_head = batch.is_position[:, None]
        if not self.self_attachment:
            is_head = is_head & (batch.positions[:, None] != batch.positions)
        return states, self.arcs(states).masked_fill(~is_head, FORBIDDEN)

    def embed(self, batch: Batch) -> Tensor:
        """What the encoder reads, as [batch, position, feature]."""
        return self.inputs(batch, self.tagged(batch)[0].tags if self.inputs.tags else batch.tags)

    @torch.no_grad()
    def tagged(self, batch: Batch) -> tuple[Batch, Tensor | None]:
        """The batch with tags predicted where it lacks them, and the tagger's scores if it ran."""
        if not batch.lacks_tags:
            return batch, None
        scores = self.tagger(batch, self.inputs.vectors) if self.tagger else None
        predicted = UNKNOWN if scores is None else scores.argmax(-1) + RESERVED
        return replace(batch, tags=torch.where(batch.tags == MISSING, predicted, batch.tags), lacks_tags=False), scores
