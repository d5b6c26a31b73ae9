"""HTML controls. Each sends its value to the view's `_set_NAME`, and shows its `hint` when pointed at."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from markupsafe import Markup

from arcvae.views.draw.markup import Drawing, tag
from arcvae.views.pictures import FORMATS


def group(kinds: str, *children: Any) -> Markup:
    """view.css lays out each kind: "controls" in a row, "flow" side by side, "aside" in what is left, and so on."""
    return tag("div", children, class_=" ".join(f"av-{kind}" for kind in kinds.split()))


def row(*children: Any) -> Markup:
    return group("controls", children)


def button(
    text: Any,
    name: str,
    hint: str,
    value: Any = "",
    *,
    enabled: bool = True,
    down: bool | None = None,
    **attributes: Any,
) -> Markup:
    """It is never `disabled`, which would throw the focus out of the view, and the next key to JupyterLab."""
    if down is not None:
        attributes["aria_pressed"] = str(down).lower()
    if not enabled:
        attributes["aria_disabled"] = "true"
    return tag("button", text, type="button", data_do=name, data_value=str(value), data_hint=hint, **attributes)


def choice(
    title: str, name: str, options: Mapping[str, tuple[str, str]], chosen: Any, disabled: Collection[str] = ()
) -> Markup:
    """Buttons side by side, of which one is down. Each option has a text and a hint."""
    buttons = [
        button(text, name, hint, value, enabled=value not in disabled, down=value == chosen)
        for value, (text, hint) in options.items()
    ]
    parts = title and tag("span", title), group("choice", buttons)
    return tag("div", parts, class_="av-control", role="group", aria_label=title or name)


def stepper(name: str, values: Sequence[int], current: int, what: str, between: Any = None) -> Markup:
    """Buttons for the one of `values` before the `current` one, and the one after it."""
    before = max((value for value in values if value < current), default=current)
    after = min((value for value in values if value > current), default=current)
    back, on = (
        button(sign, name, hint, value, enabled=value != current, aria_label=hint)
        for sign, value, hint in (("‹", before, f"The previous {what}"), ("›", after, f"The next {what}"))
    )
    return group("control stepper", back, between, on)


def menu(
    title: str,
    name: str,
    options: Mapping[Any, str],
    chosen: Any,
    hint: str,
    enabled: bool = True,
    key: str | None = None,
) -> Markup:
    """Pressing `key` in the view moves the focus to it."""
    items = [tag("option", text, value=str(value), selected=value == chosen) for value, text in options.items()]
    select = tag("select", items, data_set=name, data_key=key, disabled=not enabled, aria_label=title or name)
    return _labelled(title, hint, select)


def save_menu(formats: Mapping[str, str] = FORMATS) -> Markup:
    return menu("", "download", {"": "Save…", **formats}, "", "Download this picture.")


def slider(
    title: str, name: str, value: float, limits: Sequence[float], hint: str, shown: str = "", enabled: bool = True
) -> Markup:
    low, high, step = limits
    shown = shown or f"{value:g}"
    bar = _input(
        name, type="range", min=low, max=high, step=step, value=value, aria_valuetext=shown, disabled=not enabled
    )
    return _labelled(title, hint, bar, tag("output", shown))


def text_box(title: str, name: str, value: str, hint: str, **attributes: Any) -> Markup:
    box = _input(name, type="text", value=value, dir="auto", spellcheck="false", autocomplete="off", **attributes)
    return _labelled(title, hint, box)


def entry(title: str, name: str, value: str, hint: str, key: str | None = None) -> Markup:
    """A text box that reports its text only when the user has finished, with Enter or by leaving it."""
    return text_box(title, name, value, hint, data_waits="true", data_key=key)


def table(titles: Sequence[str], name: str, rows: Mapping[Any, Sequence[str]], chosen: Any, hint: str) -> Markup:
    """Each row is a button."""
    buttons = [
        button([tag("bdi", cell) for cell in cells], name, hint, value, down=value == chosen)
        for value, cells in rows.items()
    ]
    return group(f"table table-{name}", tag("div", [tag("b", title) for title in titles]), buttons)


def note(text: str, heading: str = "", is_alarm: bool = False) -> Markup:
    kind = "av-note av-alarm" if is_alarm else "av-note"
    return tag("p", heading and tag("b", heading, " "), text, class_=kind)


def outcome(text: str, heading: str = "", lines: int = 2) -> Markup:
    """What the last click came to. It keeps room for so many lines, so that the picture below it stands still."""
    style = f"min-height: {1.35 * lines:g}em"
    return tag("p", heading and tag("b", heading, " "), text, class_="av-outcome", role="status", style=style)


def panel(drawing: Drawing | None, hint: str | None = None, **attributes: Any) -> Markup:
    """It scrolls if the drawing is wider than the page."""
    return tag("div", drawing and drawing.inline(**attributes), class_="av-panel", data_hint=hint)


def _input(name: str, **attributes: Any) -> Markup:
    return Markup(tag("input", data_set=name, **attributes).removesuffix("</input>"))


def _labelled(title: str, hint: str, *children: Markup) -> Markup:
    return tag("label", title and tag("span", title), children, class_="av-control", data_hint=hint)
