"""Looking words up so that spellings that look alike are one word."""

from collections.abc import Iterable

from arcvae.core.batch import Indexer, Vocabulary
from arcvae.data.spelling import plain, reader


class PlainIndexer(Indexer):
    """`capitals` are the words that usually have them, for reading a sentence that is all in capitals."""

    def __init__(self, vocabulary: Vocabulary, capitals: Iterable[str]) -> None:
        super().__init__(vocabulary)
        self._reader = reader(capitals)
        # An entry that was not learnt in its plain spelling answers for that spelling too.
        for table in (self.words, self.targets, self.pretrained):
            for entry, row in list(table.items()):
                table.setdefault(plain(entry), row)

    def as_read(self, words: list[str]) -> list[str]:
        return self._reader(words)
