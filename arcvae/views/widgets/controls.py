"""HTML controls. Each sends its value to the view's `_set_NAME`, and shows its `hint` when pointed at."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from markupsafe import Markup

from arcvae.views.draw.markup import Drawing, tag


def row(*children: Any) -> Markup:
    return tag("div", children, class_="av-controls")


def button(text: Any, name: str, value: Any = "", *, enabled: bool = True, hint: str = "", **attributes: Any) -> Markup:
    """Not `disabled`, which would throw the focus out of the view, and the next key to JupyterLab."""
    state = {"aria_disabled": None if enabled else "true", "data_hint": hint or None}
    return tag("button", text, type="button", data_do=name, data_value=str(value), **state | attributes)


def choice(
    title: str, name: str, options: Mapping[str, tuple[str, str]], chosen: Any, disabled: Collection[str] = ()
) -> Markup:
    """Buttons side by side, of which one is down. Each option has a text and a hint."""
    buttons = [
        button(text, name, value, enabled=value not in disabled, hint=hint, aria_pressed=str(value == chosen).lower())
        for value, (text, hint) in options.items()
    ]
    parts = title and tag("span", title), tag("div", buttons, class_="av-choice")
    return tag("div", parts, class_="av-control", role="group", aria_label=title or name)


def stepper(name: str, index: int, count: int, what: str, between: Any = None) -> Markup:
    before, after = (
        button(sign, name, index + step, enabled=0 <= index + step < count, hint=hint, aria_label=hint)
        for sign, step, hint in (("‹", -1, f"The previous {what}"), ("›", 1, f"The next {what}"))
    )
    return tag("div", before, between, after, class_="av-control av-stepper")


def menu(title: str, name: str, options: Mapping[Any, str], chosen: Any, hint: str, *, enabled: bool = True) -> Markup:
    items = [tag("option", text, value=str(value), selected=value == chosen) for value, text in options.items()]
    return _labelled(title, hint, tag("select", items, data_set=name, disabled=not enabled, aria_label=title or name))


def save_menu(formats: Mapping[str, str]) -> Markup:
    return menu("", "download", {"": "Save…", **formats}, "", "Download this picture.")


def slider(
    title: str, name: str, value: float, limits: Sequence[float], hint: str, shown: str = "", *, enabled: bool = True
) -> Markup:
    shown, scale = shown or f"{value:.2f}", dict(zip(("min", "max", "step"), limits, strict=True))
    bar = _input(name, type="range", **scale, value=value, aria_valuetext=shown, disabled=not enabled)
    return _labelled(title, hint, bar, tag("output", shown))


def text_box(title: str, name: str, value: str, hint: str) -> Markup:
    field = _input(name, type="text", value=value, dir="auto", spellcheck="false", autocomplete="off")
    return _labelled(title, hint, field, wide=True)


def table(titles: Sequence[str], name: str, rows: Mapping[Any, Sequence[str]], chosen: Any, hint: str) -> Markup:
    """Each row is a button."""
    buttons = [
        button([tag("bdi", cell) for cell in cells], name, value, hint=hint, aria_pressed=str(value == chosen).lower())
        for value, cells in rows.items()
    ]
    heading = tag("div", [tag("b", title) for title in titles])
    return tag("div", heading, buttons, class_=f"av-table av-table-{name}")


def count(number: int) -> Markup:
    return tag("output", str(number), class_="av-count")


def footer(*children: Any) -> Markup:
    """One line, whatever is in it."""
    return tag("div", children, class_="av-footer")


def note(*text: Any) -> Markup:
    return tag("p", text, class_="av-note")


def panel(drawing: Drawing | None, hint: str = "", **attributes: Any) -> Markup:
    """It scrolls if the drawing is wider than the page."""
    return tag("div", drawing.inline(**attributes) if drawing else None, class_="av-panel", data_hint=hint or None)


def flow(*children: Any, tight: bool = False) -> Markup:
    """Side by side where there is room."""
    return tag("div", children, class_="av-flow" + " av-tight" * tight)


def aside(*children: Any) -> Markup:
    """A column in a `flow`, which takes the room that is left."""
    return tag("div", children, class_="av-aside")


def _input(name: str, **attributes: Any) -> Markup:
    return Markup(tag("input", data_set=name, **attributes).removesuffix("</input>"))


def _labelled(title: str, hint: str, *children: Markup, wide: bool = False) -> Markup:
    return tag("label", title and tag("span", title), children, class_="av-control" + " av-wide" * wide, data_hint=hint)
