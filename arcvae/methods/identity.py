"""What tells one version of a user's class from another, for the keys of runs, for resuming and for loading.

A class that uses none of the `extras` below must keep its description, or its users' records would go stale.
"""

import builtins
import dis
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
    """Whether a class or function comes from arcvae or from what it stands on."""
    package = (kind.__module__ or "").partition(".")[0]
    return hasattr(builtins, kind.__name__) if package == "builtins" else package in _OURS  # `exec` names that one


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
        fields = sorted(item for item in kind.model_fields.items() if item[0] in own)
        return [(name, _describe(field.get_default(call_default_factory=True), within)) for name, field in fields]
    names = [k.__name__ for k in kind.__mro__ if k is not Hooks and not k.__module__.startswith(("torch.", "builtins"))]
    return [names, [(name, _describe(value, (*within, kind))) for name, value in users_members(kind)]]


def _describe(member: Any, within: tuple[Any, ...]) -> Any:
    """A function's source, and what is loaded: its file may have been edited since, and its constants set elsewhere."""
    if inspect.isclass(member):
        return describe_class(member, within) if member not in within and not is_built_in(member) else repr(member)
    function = inspect.unwrap(getattr(member, "fget", None) or getattr(member, "__func__", member))
    if not inspect.isfunction(function) or function in within:
        return _describe_value(member, within)
    try:
        source = inspect.getsource(function)
    except OSError:
        source = ""
    outside = _outside(function)
    defaults: dict[Any, Any] = {**dict(enumerate(function.__defaults__ or ())), **(function.__kwdefaults__ or {})}
    constants, extras = [], []
    for name, value in [*outside.items(), *defaults.items()]:
        is_helper = (inspect.isfunction(value) or inspect.isclass(value)) and value.__module__ == function.__module__
        is_helper = is_helper and value not in within
        if isinstance(value, int | float | str):
            constants.append(repr((name, value)))
        elif is_helper or isinstance(value, tuple) or (name in defaults and value is not None):
            extras.append(json.dumps([name, _describe(value, (*within, function))]))
    return [source, _compiled(function.__code__), sorted(constants), *sorted(extras)]


def _describe_value(value: Any, within: tuple[Any, ...]) -> Any:
    """What has only an address to show, which differs in each process, is described by its parts."""
    text = repr(sorted(value, key=repr) if isinstance(value, set | frozenset) else value)
    plain = re.sub(" at 0x[0-9a-fA-F]+", "", text)
    if plain == text or any(value is other for other in within):
        return plain
    parts = value if isinstance(value, list | tuple | dict) else getattr(value, "__dict__", ())
    return [plain, *(_describe(p, (*within, value)) for p in (parts.values() if isinstance(parts, dict) else parts))]


def may_change_state(function: Any) -> bool:
    """Whether a function, or one that it names, sets an attribute or switches a module's mode."""
    functions = map(inspect.unwrap, filter(inspect.isfunction, [function, *_outside(function).values()]))
    steps = [step for own in functions if not is_built_in(own) for step in _instructions(own.__code__)]
    switches = ("eval", "train", "requires_grad_", "backward", "zero_grad", "register_forward_hook", "setattr")
    return any(step.opname in ("STORE_ATTR", "STORE_GLOBAL") or step.argval in switches for step in steps)


def _outside(function: Any) -> dict[str, Any]:
    names = {step.argval for step in _instructions(function.__code__) if step.opname == "LOAD_GLOBAL"}
    found = {name: function.__globals__[name] for name in names if name in function.__globals__}
    return found | dict(inspect.getclosurevars(function).nonlocals)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in filter(inspect.iscode, code.co_consts):
        yield from _instructions(constant)


def _compiled(code: Any) -> Any:
    if not inspect.iscode(code):
        return sorted(map(repr, code)) if isinstance(code, frozenset) else repr(code)
    return [code.co_code.hex(), code.co_names, list(map(_compiled, code.co_consts))]
