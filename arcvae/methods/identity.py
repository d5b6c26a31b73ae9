"""What tells one version of a user's class from another, for the keys of runs, for resuming and for loading.

A class is its source text, and all that this text names outside itself: the user's other functions and classes by
their source too, and anything else by its present value.
"""

import ast
import builtins
import hashlib
import importlib
import inspect
import json
import re
import symtable
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import BaseModel

_OURS = {"arcvae", "torch", "numpy", "transformers", *sys.stdlib_module_names} - {"__main__"}


def is_built_in(kind: Any) -> bool:
    """Whether a class or function comes from arcvae or from what it stands on."""
    package = _package(kind)
    if package == "builtins":  # which is also the module of whatever `exec` defines
        return hasattr(builtins, kind.__name__)
    return package in _OURS


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:12]


def class_key(kind: type) -> str | None:
    return None if is_built_in(kind) else digest(describe_class(kind))


def describe_class(kind: type) -> Any:
    return _Describer(kind).describe(kind)


def users_members(kind: type) -> list[tuple[str, Any]]:
    """The methods and attributes that a user wrote, in the class or in its parents."""
    members = [item for ancestor in kind.__mro__ if not is_built_in(ancestor) for item in vars(ancestor).items()]
    return [(name, value) for name, value in members if callable(value) or not name.startswith("__")]


def declared_settings(settings: type[BaseModel]) -> set[str]:
    """Those that a user wrote in this class of settings, or in its parents."""
    own = [part for part in settings.__mro__ if not is_built_in(part)]
    return {name for part in own for name in inspect.get_annotations(part)} & settings.model_fields.keys()


class _Describer:
    """Turns a class into nested lists of strings."""

    def __init__(self, kind: Any) -> None:
        self.package = _package(kind)
        self.defined_at = kind.defined_at
        self.inside: list[Any] = []  # what is being described just now, so that a circle ends

    def describe(self, value: Any) -> Any:
        if isinstance(value, str | int | float):
            return repr(value)
        if any(value is outer for outer in self.inside):
            return "itself"
        self.inside.append(value)
        # Look through properties, class methods, and decorators that are not the user's own.
        value = getattr(value, "fget", None) or getattr(value, "__func__", value)
        if inspect.isfunction(value):
            value = inspect.unwrap(value, stop=lambda wrapper: not is_built_in(wrapper))
        is_code = inspect.isclass(value) or inspect.isfunction(value) or inspect.ismodule(value)
        description = self.code(value) if is_code else self.data(value)
        self.inside.pop()
        return description

    def code(self, code: Any) -> Any:
        file = getattr(sys.modules.get(_module_name(code)), "__file__", None) or ""
        if is_built_in(code) or ("site-packages" in file and _package(code) != self.package):
            return [_package(code), code.__name__]
        if inspect.isclass(code):
            return self.members(code)
        try:
            source = inspect.getsource(code if inspect.ismodule(code) else code.__code__)
            outside = {} if inspect.ismodule(code) else _named_outside(code, source)
            is_edited = Path(file).is_file() and Path(file).stat().st_mtime > self.defined_at
        except (OSError, TypeError, SyntaxError, ImportError):
            return self.defined_at
        # Where the source is unknown or may not be what is running, the class equals no other, not even a later self.
        return self.defined_at if is_edited else [source, self.describe(outside)]

    def members(self, kind: type) -> Any:
        """A class in a notebook's cell has no source of its own, but its functions have."""
        if issubclass(kind, BaseModel):
            fields = {name: kind.model_fields[name] for name in sorted(declared_settings(kind))}
            return self.describe({name: field.get_default(call_default_factory=True) for name, field in fields.items()})
        members = [item for item in users_members(kind) if item[0] != "defined_at"]
        return [[ancestor.__name__ for ancestor in kind.__mro__], self.describe(members)]

    def data(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            value = value.detach().cpu().double().numpy()
        if isinstance(value, np.ndarray):
            return [value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
        if isinstance(value, partial):
            value = [value.func, value.args, value.keywords]
        if isinstance(value, Mapping):
            value = list(value.items())
        if isinstance(value, list | tuple):
            return [self.describe(item) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(json.dumps(self.describe(item)) for item in value)
        # An object's address differs from one process to the next.
        text = re.sub(" at 0x[0-9a-fA-F]+", "", repr(value))
        return [text, self.describe(type(value)), self.describe(list(getattr(value, "__dict__", {}).items()))]


def _named_outside(function: Any, source: str) -> dict[str, Any]:
    """The values of a function's defaults, and of the names in it that are not its own."""
    # The source of a method is indented, and so needs a block to stand in.
    block = f"if True:\n{source}" if source[0].isspace() else source
    # A list that the function only adds to, such as a log of its losses, does not change what it does.
    table = symtable.symtable(re.sub(r"(?<![\w.])\w+\.(append|extend)\(", "list(", block), "", "exec")
    names = sorted(set(_global_names(table)))
    found = {name: function.__globals__[name] for name in names if name in function.__globals__}
    found |= inspect.getclosurevars(function).nonlocals
    found |= {name: importlib.import_module(name, function.__globals__.get("__package__")) for name in _imports(block)}
    return found | {"defaults": (function.__defaults__, function.__kwdefaults__)}


def _imports(source: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield "." * node.level + (node.module or "")


def _global_names(table: symtable.SymbolTable) -> Iterator[str]:
    for inner in table.get_children():
        yield from (symbol.get_name() for symbol in inner.get_symbols() if symbol.is_global())
        yield from _global_names(inner)


def _package(code: Any) -> str:
    return _module_name(code).partition(".")[0]


def _module_name(code: Any) -> str:
    if inspect.isfunction(code):  # a decorator copies `__module__` from the function that it wraps
        return code.__globals__.get("__name__", "")
    return code.__name__ if inspect.ismodule(code) else code.__module__ or ""
