"""Lists the public interface. `python tests/released.py` prints it; stored/interface-1.json is a release's."""

import importlib
import inspect
import json
from pathlib import Path

import papermill
import typer.main

import arcvae

PACKAGES = ["", ".trees", ".methods", ".examples", ".course", ".experiments", ".views"]
PACKAGES += [".experiments.speed", ".experiments.timing"]
IMPORTED_BY_NOTEBOOKS = {
    ".evaluation.attachment": ["_count"],
    ".model.scorers": ["ArcScorer"],
    ".experiments.aims": ["aim", "aims", "over_runs"],
    ".experiments.profiles": ["as_list"],
}


def arguments(name, function):
    for place, argument in enumerate(inspect.signature(function).parameters.values()):
        where = "keyword" if argument.kind is argument.KEYWORD_ONLY else place
        default = "" if argument.default is argument.empty else f"={argument.default!r}"
        yield f"{name}({where}: {argument.name}{default})"


def members(name, thing):
    yield name
    if inspect.isfunction(thing):
        yield from arguments(name, thing)
    elif inspect.isclass(thing) or inspect.ismodule(thing):
        for own, member in inspect.getmembers(thing):
            function = getattr(member, "fget", None) or getattr(member, "func", member)
            is_ours = inspect.isfunction(function) and function.__module__.startswith("arcvae")
            if is_ours and not own.startswith("_"):
                yield from members(f"{name}.{own}", member)


def interface(app):
    modules = {name: importlib.import_module(f"arcvae{name}") for name in [*PACKAGES, *IMPORTED_BY_NOTEBOOKS]}
    for name, module in modules.items():
        for export in IMPORTED_BY_NOTEBOOKS.get(name) or module.__all__:
            yield from members(f"arcvae{name}.{export}", getattr(module, export))
    parser = arcvae.load("english")
    for thing in (parser, parser.parse("Go.")[0], arcvae.treebank("synthetic")):
        yield from members(type(thing).__name__, type(thing))
    yield from (f"setting {name}={field.default!r}" for name, field in type(parser.settings).model_fields.items())
    for name, command in typer.main.get_command(app).commands.items():
        yield from (f"arcvae {name} {flag}={option.default}" for option in command.params for flag in option.opts)
    for notebook in Path(arcvae.__file__).parents[1].glob("notebooks/*/*.ipynb"):
        yield from (f"{notebook.stem} -p {name}" for name in papermill.inspect_notebook(str(notebook)))


if __name__ == "__main__":
    from arcvae.cli import app

    print(json.dumps(sorted(set(interface(app))), indent=0))
