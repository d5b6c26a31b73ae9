"""A notebook's parameters: what its cell declares, and the values that `-p` gives them."""

import ast
from typing import Any

from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode

from arcvae.experiments.profiles import as_flag, as_list, as_number, as_numbers, choose_profile
from arcvae.runtime.errors import ArcvaeError


def defaults_of(notebook: NotebookNode) -> dict[str, Any]:
    """Each parameter's default, or None where that is not a literal. Papermill's own reader skips a line with two =."""
    cells = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ())]
    source = TransformerManager().transform_cell(cells[0].source) if cells else ""  # magics become Python
    defaults: dict[str, Any] = {}
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Assign):
            for target in statement.targets:
                defaults |= _assigned(target, statement.value)
        elif isinstance(statement, ast.AnnAssign):
            defaults |= _assigned(statement.target, statement.value)
    return defaults


def _assigned(target: ast.expr, value: ast.expr | None) -> dict[str, Any]:
    if isinstance(target, ast.Name):
        return {target.id: _literal(value)}
    found: dict[str, Any] = {}
    if isinstance(target, ast.Tuple):
        values = value.elts if isinstance(value, ast.Tuple) else []
        for number, part in enumerate(target.elts):
            found |= _assigned(part, values[number] if number < len(values) else None)
    return found


def _literal(source: Any, otherwise: Any = None) -> Any:
    try:
        return ast.literal_eval(source)
    except (ValueError, SyntaxError, TypeError):
        return otherwise


def typed(name: str, text: str, default: Any) -> Any:
    """The text as a value of its default's type."""
    if isinstance(default, str):
        return text
    if isinstance(default, bool):
        return as_flag(name, text)
    if isinstance(default, int | float):
        return as_number(name, text, type(default))
    value = _literal(text, otherwise=text)
    if isinstance(default, dict) and not isinstance(value, dict):
        raise ArcvaeError(f"{name} must be a dictionary, written as in Python, not {text!r}")
    if isinstance(default, list | tuple | set):
        items = value if isinstance(value, list) else as_list(text.strip("[]()"))
        return [typed(f"each of {name}", str(item), next(iter(default), None)) for item in items]
    return list(value) if isinstance(value, tuple | set) else value  # papermill would pass those two as strings


def typed_for_experiment(name: str, text: str, default: Any) -> Any:
    """Our experiments take their lists as strings, so types say nothing of them, and they are checked here."""
    if name == "profile":
        choose_profile(text)
    if name == "seeds":
        as_numbers("each of seeds", text, int)
    if name == "labelled":
        shares = as_numbers(name, text, float)
        return shares[0] if len(shares) == 1 else text
    if name == "methods":
        from arcvae.experiments.variants import VARIANTS, as_variants  # loads torch

        # A notebook that compares whole systems, such as UDPipe, checks their names itself.
        if text and set(as_list(default)) <= VARIANTS.keys():
            as_variants(text)
    return typed(name, text, default)
