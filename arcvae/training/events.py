"""A run's figures as TensorBoard events."""

import time
from collections.abc import Mapping
from typing import Any

from torch import Tensor

from arcvae.core.method import Method, means_per_word
from arcvae.runtime.errors import ArcvaeError, error_at
from arcvae.runtime.files import PathLike

UNPLOTTED = ("epoch", "step", "seconds", "dev_words")


def require_tensorboard() -> Any:
    try:
        from torch.utils.tensorboard import SummaryWriter
    except ImportError:
        raise ArcvaeError("a log is written by TensorBoard; install it with: pip install tensorboard") from None
    return SummaryWriter


class Events:
    """Each step's terms go under step/, and each evaluation's figures under epoch/. Both are in nats per word."""

    def __init__(self, folder: PathLike, steps_done: int) -> None:
        try:  # TensorBoard hides what an interrupted run logged after its last checkpoint
            self._writer = require_tensorboard()(str(folder), purge_step=steps_done + 1 if steps_done else None)
        except OSError as error:
            raise error_at(folder, None, f"cannot be written: {error.strerror}") from None
        self._waiting: list[tuple[str, Tensor, int, float]] = []  # reading each at once would make a GPU wait
        self._seen = 0  # how many of the method's logged terms belong to earlier steps

    def step(self, number: int, loss: Tensor, method: Method) -> None:
        terms = {"loss": loss} | means_per_word(method.logged[self._seen :])
        self._seen = len(method.logged)
        self._waiting += [(f"step/{name}", value, number, time.time()) for name, value in terms.items()]

    def evaluation(self, point: Mapping[str, Any]) -> None:
        for name, value, *when in self._waiting:
            self._writer.add_scalar(name, float(value), *when)
        for name, value in point.items():
            if name not in UNPLOTTED and not isinstance(value, str):
                self._writer.add_scalar(f"epoch/{name}", value, point["step"])
        self._waiting = []
        self._seen = 0
        self._writer.flush()

    def close(self) -> None:
        """With the steps of a phase that was cut short, which are those that show a divergence."""
        self.evaluation({})
        self._writer.close()
