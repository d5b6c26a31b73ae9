"""UDPipe 1 (Straka & Straková 2017), trained on the same trees. It has no use for raw text."""

import tempfile
import time
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from arcvae.data.sentence import Sentence
from arcvae.data.splits import hold_out
from arcvae.experiments.from_text.case import Case, official_scores, on_gold_words, written
from arcvae.runtime.errors import ArcvaeError

TOKENISER = "epochs=20"  # all else is its default


def run_udpipe(case: Case) -> dict[str, Any]:
    try:
        from ufal import udpipe
    except ImportError:
        raise ArcvaeError("training UDPipe takes its package: pip install ufal.udpipe") from None

    def converted(sentences: Sequence[Sentence]) -> Any:
        reader, own = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
        reader.setText(written(sentences))
        while reader.nextSentence(sentence := udpipe.Sentence()):
            own.append(sentence)
        return own

    started, error = time.process_time(), udpipe.ProcessingError()
    trained = udpipe.Trainer.train(
        "morphodita_parsito", *map(converted, hold_out(case.trees)), TOKENISER, "", "", error
    )
    if error.occurred():
        raise ArcvaeError(f"UDPipe could not train: {error.message}")
    seconds = time.process_time() - started
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "model")).write_bytes(trained)
        model = udpipe.Model.load(str(file))

    def scores(reader: str, text: str) -> dict[str, float]:
        return official_scores(case.test, udpipe.Pipeline(model, reader, "", "", "conllu").process(text))

    bare = written(Sentence(sentence.words) for sentence in case.test)
    words = udpipe.Pipeline(model, "conllu", "", "", "conllu").process(bare)
    return {
        "version": version("ufal.udpipe"),
        "core_seconds": seconds,
        "lines": scores("tokenizer=presegmented", "\n".join(case.lines)),
        "prose": scores("tokenizer", " ".join(case.lines)),
        "gold_words": on_gold_words(case.test, words),
    }
