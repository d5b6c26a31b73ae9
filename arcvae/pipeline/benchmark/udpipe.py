"""UDPipe 1 (Straka & Straková 2017), trained on the same trees with its defaults but for the tokeniser's epochs."""

import time
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from arcvae.data.sentence import Sentence
from arcvae.data.splits import hold_out
from arcvae.data.treebanks import Treebank
from arcvae.experiments.records import Record
from arcvae.pipeline.benchmark.case import few_trees, judge, written
from arcvae.runtime.devices import CPU
from arcvae.runtime.errors import ArcvaeError
from arcvae.training.record import describe_machine


class UDPipe:
    """It holds out a tenth of the trees. `record` describes its training."""

    def __init__(self, trees: Sequence[Sentence], only_tokeniser: bool = False) -> None:
        try:
            from ufal import udpipe
        except ImportError:
            raise ArcvaeError("training UDPipe takes its package: pip install ufal.udpipe") from None
        self.package = udpipe
        self.options = "none" if only_tokeniser else ""  # of its tagger and of its parser

        training, dev = map(self._converted, hold_out(trees))
        started = time.process_time()
        error = udpipe.ProcessingError()
        options = ("epochs=20", self.options, self.options)
        trained = udpipe.Trainer.train("morphodita_parsito", training, dev, *options, error)
        if error.occurred():
            raise ArcvaeError(f"UDPipe could not train: {error.message}")
        self.record = {
            "core_seconds": time.process_time() - started,
            "version": version("ufal.udpipe"),
            "machine": describe_machine(CPU, "float32"),
        }
        with TemporaryDirectory() as folder:
            file = Path(folder, "model")
            file.write_bytes(trained)
            self.model = udpipe.Model.load(str(file))

    def from_lines(self, lines: list[str]) -> str:
        return self._process("tokenizer=presegmented", "\n".join(lines))

    def from_prose(self, prose: str) -> str:
        return self._process("tokenizer", prose)

    def from_words(self, sentences: list[Sentence]) -> str:
        return self._process("conllu", written(sentences))

    def _process(self, reader: str, text: str) -> str:
        return self.package.Pipeline(self.model, reader, self.options, self.options, "conllu").process(text)

    def _converted(self, sentences: Sequence[Sentence]) -> Any:
        reader = self.package.InputFormat.newConlluInputFormat()
        reader.setText(written(sentences))
        theirs = self.package.Sentences()
        while reader.nextSentence(sentence := self.package.Sentence()):
            theirs.append(sentence)
        return theirs


def run_udpipe(bank: Treebank, count: int, seed: int, **_: Any) -> Record:
    model = UDPipe(few_trees(bank, count, seed)[0])
    return model.record | judge(bank.test, model.from_lines, model.from_prose, model.from_words)
