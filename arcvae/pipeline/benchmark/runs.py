"""The runs of the experiments `raw_text` and `few_trees`: each is found on record, or else made in this process."""

from typing import Any

from arcvae.data.treebanks import Treebank
from arcvae.experiments.records import Measurements, Record, Records
from arcvae.experiments.runs import DataKey, record_name
from arcvae.pipeline.benchmark.planted import run_doubts
from arcvae.pipeline.benchmark.splitting import run_tokeniser, run_udpipe_tokeniser
from arcvae.pipeline.benchmark.systems import run_arcvae, run_from_scratch, run_picks, run_tagged, run_with_encoder
from arcvae.pipeline.benchmark.udpipe import run_udpipe
from arcvae.runtime.errors import unknown

# Raise one when a change alters what that system learns or picks.
VERSIONS = {"arcvae": 4, "scratch": 1, "tagged": 2, "pretrained": 2, "picks": 1, "doubts": 1, "tokeniser": 1}
SYSTEMS: dict[str, Any] = {
    "udpipe": run_udpipe,
    "arcvae": run_arcvae,
    "scratch": run_from_scratch,
    "tagged": run_tagged,
    "pretrained": run_with_encoder,
    "picks": run_picks,
    "doubts": run_doubts,
    "tokeniser": run_tokeniser,
    "udpipe-tokeniser": run_udpipe_tokeniser,
}


class TextRuns(Measurements):
    def add(
        self,
        store: Records,
        system: str,
        treebank: str,
        trees: int | None,
        seed: int,
        settings: dict[str, Any],
        device: str,
    ) -> None:
        """One run with that many trees in all, or with all that there are. `settings` changes ours."""
        if system not in SYSTEMS:
            raise unknown("system", system, SYSTEMS)

        def file_name(key: DataKey) -> str:
            ours = {"version": VERSIONS[system], "settings": settings} if system in VERSIONS else {}
            return record_name(f"{key.name} {system} from text seed {seed}", [key.hash, trees, seed, ours])

        def make(bank: Treebank) -> Record:
            record = SYSTEMS[system](bank, trees, seed, settings=settings, device=device)
            return record | {"system": system, "treebank": {"name": bank.name, "trees": trees}, "seed": seed}

        self.find_or_make(store, treebank, file_name, make)
