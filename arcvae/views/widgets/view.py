"""What all widgets share: their state changes by `set`, and they redraw whole."""

import threading
import uuid
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import anywidget
import traitlets
from IPython.display import DisplayHandle, display
from markupsafe import Markup

from arcvae import examples
from arcvae.data.coercion import each_sentence
from arcvae.data.sentence import Sentence
from arcvae.parsing.parser import Parser, load
from arcvae.runtime.errors import ArcvaeError, in_live_notebook, unknown
from arcvae.runtime.files import PathLike
from arcvae.views.draw.markup import PAGE, join, tag
from arcvae.views.pictures import Picture

Model = Parser | PathLike
NARROWEST, WIDEST = 560, 1400
STILL = "A still picture. To use its controls, choose Run ▸ Run All Cells."
# A live view hides its picture. Otherwise the picture hides the dead view after it, and its "model not found".
_STILL_STYLE = Markup(
    "<style>.jp-OutputArea-child:has(.av-awaits) + .jp-OutputArea-child:not(:has(.av-view)) { display: none }</style>"
)


class View(anywidget.AnyWidget):
    """A subclass has a method `_set_NAME` for each control, `_page` for the live view and `_picture` for the still."""

    # As text: given paths, anywidget would watch the files.
    _esm = "\n".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in ("map.js", "view.js"))
    _css = Path(__file__).with_name("view.css").read_text(encoding="utf-8")
    html = traitlets.Unicode().tag(sync=True)
    answered = traitlets.Unicode().tag(sync=True)  # the last message from the browser that has had its effect

    def __init__(self) -> None:
        super().__init__()
        self._lock = threading.RLock()
        self._problem = ""
        self._width = PAGE
        self._still_name = f"av-still-{uuid.uuid4().hex[:8]}"
        self._stills: list[DisplayHandle] = []
        self.on_msg(self._receive)

    def set(self, **controls: Any) -> None:
        """Use its controls from Python, in the order given."""
        known = [
            name.removeprefix("_set_") for name in dir(self) if name.startswith("_set_") and not hasattr(View, name)
        ]
        with self._lock:
            try:
                for name, value in controls.items():
                    getattr(self, f"_set_{one_of('control', name, known)}")(value)
            finally:  # the controls before a refused one have had their effect
                self._problem = ""
                self._redraw()

    def to_svg(self) -> str:
        with self._lock:
            return self._picture().to_svg()

    def save(self, path: PathLike) -> None:
        """What it shows now, without the controls, in the format that the name ends in."""
        with self._lock:
            self._picture().save(path)

    def _page(self) -> Iterable[Any]:
        raise NotImplementedError

    def _picture(self) -> Picture:
        raise NotImplementedError

    def _file_stem(self) -> str:
        """What a download of the picture is called."""
        return type(self).__name__

    def _hint(self, advice: str) -> Markup:
        """One line, which a control's hint or a problem takes over, so that nothing below it moves."""
        problem = tag("span", self._problem, class_="av-problem", role="alert", title=self._problem)
        return tag("div", problem, tag("span", advice, class_="av-advice"), class_="av-hint")

    def _redraw(self) -> None:
        with self._lock:
            hides_still = tag("style", Markup(f".{self._still_name} {{ display: none }}"))
            self.html = str(join([hides_still, self._page()]))

    def _receive(self, widget: Any, message: dict[str, Any], buffers: Any) -> None:
        name, value = message["name"], message["value"]
        with self._lock, self.hold_sync():
            try:
                if name == "width":
                    self._width = int(min(max(value, NARROWEST), WIDEST))
                    self._redraw()
                elif name == "download":
                    file = f"{self._file_stem()}.{value}"
                    self.send({"file": file}, [self._picture().file(file)])
                else:
                    self.set(**{name: value})
            except ArcvaeError as error:
                self._problem = str(error)
                self._redraw()
            finally:
                self.answered = message["id"]

    def _ipython_display_(self) -> None:
        """A picture, which outlives the kernel, and then the view. An export would fetch a view's code."""
        if in_live_notebook() is False:
            display(self._still(is_live=False), raw=True)
            return
        with self._lock:
            self._stills.append(display(self._still(is_live=True), raw=True, display_id=True))
        data, metadata = self._repr_mimebundle_()  # type: ignore[misc]
        display(data | {"text/plain": ""}, metadata=metadata, raw=True)

    def _refresh_still(self) -> None:
        """So that a notebook that is saved keeps what the view shows now."""
        with self._lock:
            for handle in filter(None, self._stills):
                handle.update(self._still(is_live=True), raw=True)

    def _still(self, is_live: bool) -> dict[str, str]:
        with self._lock:
            drawing = self._picture().drawing
        still = tag("div", Markup(drawing.html()), tag("p", tag("em", STILL)))
        if is_live:
            still = tag("div", _STILL_STYLE, still, class_=f"{self._still_name} av-awaits")
        return {"text/plain": f"<{type(self).__name__}>", "text/html": str(still), "image/svg+xml": drawing.svg()}


def as_parser(model: Model) -> Parser:
    if not isinstance(model, Parser | str | Path):
        raise ArcvaeError(f"expected a parser, a model's folder or 'english', not {model!r:.60}")
    return model if isinstance(model, Parser) else load(model)


def some_sentences(given: Any, parser: Parser | None) -> list[Sentence]:
    """Those given, split as the parser would split them, or else the English examples."""
    tokeniser = parser.tokeniser if parser else None
    sentences = examples.sentences() if given is None else list(each_sentence(given, tokeniser=tokeniser))
    if not sentences:
        raise ArcvaeError("there are no sentences to show")
    return sentences


def one_of(name: str, value: Any, known: Collection[str]) -> str:
    if value not in list(known):
        raise unknown(name, value, known)
    return value


def within(name: str, value: Any, low: float, high: float) -> float:
    try:
        if low <= float(value) <= high:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise ArcvaeError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
