"""SuPar's side of the benchmark. It runs in SuPar's environment, so it imports nothing of arcvae.

Each line of standard input asks for one pass; the answer is its words per second.
"""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

os.environ.pop("OMP_WAIT_POLICY", None)  # inherited from arcvae; SuPar runs as it would alone

import torch
from supar import BiaffineDependencyParser
from supar.utils import Dataset


def serve(job: dict[str, Any]) -> None:
    torch.set_num_threads(job["threads"])
    torch.manual_seed(1)
    sizes = job["settings"]
    parser = BiaffineDependencyParser.build(
        str(Path(job["output"]).with_suffix(".model")),
        min_freq=1,
        train=job["train"],
        build=True,
        encoder="lstm",
        feat=["tag"],
        embed=None,
        n_embed=sizes["word_size"],
        n_pretrained=sizes["word_size"],  # any other value widens the input
        n_feat_embed=sizes["tag_size"],
        n_lstm_hidden=sizes["lstm_size"],
        n_lstm_layers=sizes["layers"],
        n_arc_mlp=sizes["arc_size"],
        n_rel_mlp=sizes["label_size"],
    )
    # What SuPar's `train` sets up. We call its inner loop, so that no evaluation or saving is timed.
    parser.args.update({"partial": False, "update_steps": 1, "clip": 5.0, "punct": True})
    parser.optimizer = torch.optim.Adam(parser.model.parameters(), sizes["learning_rate"], (0.9, 0.9))
    parser.scheduler = torch.optim.lr_scheduler.ExponentialLR(parser.optimizer, 1.0)
    print(sum(parameter.numel() for parameter in parser.model.parameters()), flush=True)

    for line in sys.stdin:
        task, batch_size = json.loads(line)
        words = job[f"{task}_words"]
        # A batch stays within one length bucket, so too many buckets would cap its size.
        buckets = max(4, min(32, words // (2 * batch_size)))
        if task == "train":
            parser.transform.train()
            loader = Dataset(parser.transform, job["train"]).build(batch_size, buckets, True).loader
            started = time.perf_counter()
            parser._train(loader)
        else:
            started = time.perf_counter()
            parser.predict(job["parse"], job["output"], batch_size=batch_size, buckets=buckets, verbose=False)
        if torch.cuda.is_available():  # SuPar takes the GPU that it can see
            torch.cuda.synchronize()
        print(words / (time.perf_counter() - started), flush=True)


if __name__ == "__main__":
    serve(json.loads(sys.argv[1]))
