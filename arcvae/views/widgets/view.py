"""What all widgets share: their state changes by `set`, and they redraw whole."""

import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from arcvae import examples
from arcvae.data.coercion import as_sentences
from arcvae.data.sentence import Sentence
from arcvae.parsing.parser import Parser, load
from arcvae.runtime.errors import ArcvaeError, unknown
from arcvae.runtime.files import PathLike, write_text
from arcvae.training.progress import in_live_notebook
from arcvae.views.draw.markup import Drawing, join, tag

Model = Parser | PathLike


class View(anywidget.AnyWidget):
    """A subclass has a method `_set_NAME` for each control, `_page` for the live view and `_figure` for the static."""

    # As text: given paths, anywidget would watch the files.
    _esm = Path(__file__).with_name("view.js").read_text(encoding="utf-8")
    _css = Path(__file__).with_name("view.css").read_text(encoding="utf-8")
    html = traitlets.Unicode().tag(sync=True)
    answered = traitlets.Unicode().tag(sync=True)  # the last message from the browser that has had its effect

    def __init__(self) -> None:
        super().__init__()
        self._lock, self._problem = threading.RLock(), ""
        self.on_msg(self._receive)

    def set(self, **controls: Any) -> None:
        """Use its controls from Python, in the order given."""
        known = [name[5:] for name in dir(self) if name.startswith("_set_") and not hasattr(View, name)]
        with self._lock:
            try:
                for name, value in controls.items():
                    getattr(self, f"_set_{one_of('control', name, known)}")(value)
            finally:  # the controls before a refused one have had their effect
                self._problem = ""
                self._redraw()

    def to_svg(self) -> str:
        with self._lock:
            return self._figure().svg()

    def save_svg(self, path: PathLike) -> None:
        """What it shows now, without the controls."""
        write_text(path, self.to_svg())

    def _page(self) -> Iterable[Any]:
        raise NotImplementedError

    def _figure(self) -> Drawing:
        raise NotImplementedError

    def _redraw(self) -> None:
        with self._lock:
            controls, *rest = self._page()
            self.html = str(join([controls, tag("div", self._problem, class_="av-problem", role="alert"), rest]))

    def _receive(self, widget: Any, message: dict[str, Any], buffers: Any) -> None:
        with self._lock, self.hold_sync():
            try:
                self.set(**{message["name"]: message["value"]})
            except ArcvaeError as error:
                self._problem = str(error)
                self._redraw()
            finally:
                self.answered = message["id"]

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """Where no kernel is behind the page, as in an export or on GitHub, the SVG stands in."""
        data, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        if in_live_notebook() is False:  # or an export would prefer the live view, and fetch its code
            data = {"text/plain": data["text/plain"]}
        return data | {"image/svg+xml": self.to_svg()}, metadata | {"image/svg+xml": {"unconfined": True}}


def as_parser(model: Model) -> Parser:
    if not isinstance(model, Parser | str | Path):
        raise ArcvaeError(f"expected a parser, a model's folder or 'english', not {model!r:.60}")
    return model if isinstance(model, Parser) else load(model)


def some_sentences(given: Any) -> list[Sentence]:
    """Those given, or else the English examples."""
    sentences = examples.sentences() if given is None else as_sentences(given)
    if not sentences:
        raise ArcvaeError("there are no sentences to show")
    return sentences


def one_of(name: str, value: Any, known: Iterable[str]) -> str:
    if value not in (known := list(known)):
        raise unknown(name, value, known)
    return value


def within(name: str, value: Any, low: float, high: float) -> float:
    try:
        if low <= float(value) <= high:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise ArcvaeError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
