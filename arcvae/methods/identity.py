"""What tells one version of a user's class from another, for the keys of runs, for resuming and for loading.

A class that uses none of the `extras` below must keep its description, or its users' records would go stale.
"""

import hashlib
import inspect
import json
import re
import sys
from collections.abc import Iterator
from types import CodeType
from typing import Any

from arcvae.methods.hooks import Hooks
from arcvae.runtime.settings import Checked

_OURS = {"arcvae", "torch", "numpy", "transformers", *sys.stdlib_module_names} - {"__main__"}


def is_built_in(kind: Any) -> bool:
    """Whether a class comes from arcvae or from what it stands on."""
    return kind.__module__.partition(".")[0] in _OURS


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:12]


def class_key(kind: type) -> str | None:
    return None if is_built_in(kind) else digest(describe_class(kind))


def users_members(kind: type) -> list[tuple[str, Any]]:
    members = [item for ancestor in kind.__mro__ if not is_built_in(ancestor) for item in vars(ancestor).items()]
    return [(name, value) for name, value in members if name[:2] != "__" or callable(value)]


def describe_class(kind: type, within: tuple[Any, ...] = ()) -> Any:
    """By its members: a class in a notebook cell has no source file, but its functions have source."""
    if issubclass(kind, Checked):
        own = {name for part in kind.__mro__ if not is_built_in(part) for name in inspect.get_annotations(part)}
        return [(name, _text(field.default)) for name, field in sorted(kind.model_fields.items()) if name in own]
    names = [k.__name__ for k in kind.__mro__ if k is not Hooks and not k.__module__.startswith(("torch.", "builtins"))]
    return [names, [(name, _describe(value, (*within, kind))) for name, value in users_members(kind)]]


def _describe(member: Any, within: tuple[Any, ...]) -> Any:
    """A function's source, and what is loaded: its file may have been edited since, and its constants set elsewhere."""
    if inspect.isclass(member):
        return describe_class(member, within) if member not in within and not is_built_in(member) else repr(member)
    function = inspect.unwrap(getattr(member, "fget", None) or getattr(member, "__func__", member))
    if not inspect.isfunction(function) or function in within:
        return _text(member)
    try:
        source = inspect.getsource(function)
    except OSError:
        source = ""
    names = {name for code in _nested(function.__code__) for name in code.co_names}
    outside = {name: value for name, value in function.__globals__.items() if name in names}
    outside |= inspect.getclosurevars(function).nonlocals
    defaults: dict[Any, Any] = {**dict(enumerate(function.__defaults__ or ())), **(function.__kwdefaults__ or {})}
    constants, extras = [], []
    for name, value in [*outside.items(), *defaults.items()]:
        is_helper = (inspect.isfunction(value) or inspect.isclass(value)) and value.__module__ == function.__module__
        if isinstance(value, int | float | str):
            constants.append(repr((name, value)))
        elif (
            (is_helper and value not in within) or isinstance(value, tuple) or (name in defaults and value is not None)
        ):
            extras.append(json.dumps([name, _describe(value, (*within, function))]))
    return [source, _compiled(function.__code__), sorted(constants), *sorted(extras)]


def _text(value: Any) -> str:
    """Without addresses, which differ in each process."""
    text = repr(sorted(value, key=repr) if isinstance(value, set | frozenset) else value)
    return re.sub(" at 0x[0-9a-fA-F]+", "", text)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in filter(inspect.iscode, code.co_consts):
        yield from _nested(constant)


def _compiled(code: Any) -> Any:
    if not inspect.iscode(code):
        return sorted(map(repr, code)) if isinstance(code, frozenset) else repr(code)
    return [code.co_code.hex(), code.co_names, list(map(_compiled, code.co_consts))]
