import json
import re
import sys
from contextlib import nullcontext

import nbformat
import pytest

from arcvae import ArcvaeError
from arcvae.cli.notebooks import declared_parameters, find_notebooks, run_notebooks


def notebook(folder, parameters, code="", kernel="python3"):
    cells = [nbformat.v4.new_code_cell(parameters, metadata={"tags": ["parameters"]}), nbformat.v4.new_code_cell(code)]
    metadata = {"kernelspec": {"name": kernel, "display_name": kernel, "language": "python"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), folder / "mine.ipynb")
    return str(folder / "mine.ipynb")


@pytest.fixture
def passed(monkeypatch, tmp_path):
    """What each notebook would be given, by its name. None is run."""

    def values(name, **parameters):
        monkeypatch.setattr("arcvae.cli.notebooks._execute", lambda notebook, values, *_: (notebook.stem, values))
        monkeypatch.setattr("arcvae.cli.notebooks._started", lambda name: nullcontext(), raising=False)
        return dict(run_notebooks(name, parameters, tmp_path / "out"))

    return values


@pytest.mark.parametrize(
    ("cell", "text", "expected"),
    [
        ('x = "alpha=0.2 beta_z=0.1"', "alpha=0.5", "alpha=0.5"),
        ("x = 1  # where x = 0 is none", "2", 2),
        ("%matplotlib inline\ny, x = 1, False", "true", True),
        ("y = x = 0.5", "1", 1.0),
        ("x: list[int] = [\n    1,\n    2,\n]", "10,20", [10, 20]),
        ("x = (0.1, 0.2)", "[1, 2.5]", [1.0, 2.5]),
        ("x = [1]", "10", [10]),
        ('x = ["a"]', "b, 1.10", ["b", "1.10"]),
        ("x = list(range(3))", "10,20", [10, 20]),
        ("x = dict(a=1)", "{'a': 2}", {"a": 2}),
        ("x = None", "a name", "a name"),
    ],
)
def test_a_value_gets_its_defaults_type(tmp_path, passed, cell, text, expected):
    assert repr(passed(notebook(tmp_path, cell), x=text)["mine"]["x"]) == repr(expected)


@pytest.mark.parametrize(("cell", "text"), [("x = [1, 2]", "1,b"), ("x = {'a': 1}", "a")])
def test_a_value_of_another_type_is_refused_by_name(tmp_path, passed, cell, text):
    with pytest.raises(ArcvaeError, match="x must be"):
        passed(notebook(tmp_path, cell), x=text)


def test_the_experiments_take_what_their_cells_suggest(passed):
    shares = {values["labelled"] for values in passed("all", labelled="0.2").values() if "labelled" in values}
    assert shares == {0.2}
    assert passed("raw_text", methods="udpipe,arcvae")["raw_text"]["methods"] == "udpipe,arcvae"


def test_no_experiment_takes_the_string_false_for_true():
    """Plain papermill passes it so. A flag must go through `as_flag`, or only to functions that call that."""
    for path in find_notebooks("all"):
        code = "\n".join(cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code")
        for name, default in declared_parameters(path).items():
            is_tested = re.search(rf"\b(if|and|or|not) {name}\b(?![\w\"])\s*(:|and|or|else|\))", code)
            assert not (isinstance(default, bool) and is_tested) or f'as_flag("{name}"' in code, (path.stem, name)


@pytest.mark.slow
def test_a_notebook_whose_kernel_is_missing_runs_on_ours(tmp_path):
    code = f"open({str(tmp_path / 'got')!r}, 'w').write(repr(seeds))"
    list(run_notebooks(notebook(tmp_path, "seeds = [1]", code, "elsewhere"), {"seeds": "3,4"}, tmp_path / "out"))
    assert (tmp_path / "got").read_text() == "[3, 4]"


@pytest.mark.parametrize("command", [["no-such-python"], [sys.executable, "-c", "import absent_module"]])
def test_a_kernel_that_cannot_start_is_named(tmp_path, monkeypatch, capfd, command):
    (folder := tmp_path / "kernels/broken").mkdir(parents=True)
    (folder / "kernel.json").write_text(json.dumps({"argv": command, "display_name": "", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    with pytest.raises(ArcvaeError, match=r"kernel 'broken' .*(no-such-python|absent_module)"):
        list(run_notebooks(notebook(tmp_path, "", kernel="broken"), {}, tmp_path / "out"))
    assert "Traceback" not in capfd.readouterr().err
