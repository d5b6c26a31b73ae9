"""A small tagger, so that a parser trained on tags can read text that has none."""

import torch
from torch import Tensor, nn

from arcvae.data.batches import Batch
from arcvae.data.vocabulary import Vocabulary
from arcvae.model.inputs import CharacterEncoder, WordEmbedding
from arcvae.model.layers import BiLSTM, SharedDropout
from arcvae.settings import Settings


class Tagger(nn.Module):
    """It shares no weights with the parser, whose encoder reads the very tags to be predicted."""

    def __init__(self, vocabulary: Vocabulary, settings: Settings) -> None:
        super().__init__()
        size = settings.tagger_size
        self.words = WordEmbedding(vocabulary, size // 2 + 1, settings.rare_word_dropout)
        self.characters = CharacterEncoder(vocabulary, size)
        self.dropout = SharedDropout(settings.input_dropout)
        in_size = self.words.table.embedding_dim + size + vocabulary.pretrained_size
        self.encoder = BiLSTM(in_size, size, 1, settings.dropout)
        self.output = nn.Linear(2 * size, len(vocabulary.tags))

    def forward(self, batch: Batch, vectors: Tensor) -> Tensor:
        """Tag scores, [batch, position, tag]."""
        inputs = torch.cat([self.words(batch.words), self.characters(batch), vectors[batch.pretrained]], -1)
        return self.output(self.encoder(self.dropout(inputs), batch.lengths))
