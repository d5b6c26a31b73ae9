import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

from arcvae.runtime.errors import reporting, say
from arcvae.runtime.progress import bar


@pytest.mark.parametrize(("live", "stream"), [(None, "err"), (False, "err"), (True, "out")])
def test_only_a_live_notebook_gets_progress_on_standard_output(monkeypatch, capsys, live, stream):
    monkeypatch.setattr("arcvae.runtime.errors.in_live_notebook", lambda: live)
    say("epoch 1")
    assert capsys.readouterr()._asdict() == {"out": "", "err": ""} | {stream: "epoch 1\n"}


def test_a_notebook_has_one_plain_bar_which_leaves_nothing_behind(monkeypatch, request):
    monkeypatch.setattr("arcvae.runtime.progress.in_live_notebook", lambda: True)
    InteractiveShell.instance(user_ns={})
    request.addfinalizer(InteractiveShell.clear_instance)
    with reporting(), capture_output() as shown:
        assert [list(bar([1, 2], title)) for title in ("<first>", "second")] == [[1, 2]] * 2
    pages = [output.data.get("text/html", "") for output in shown.outputs]
    assert sum(not output.update for output in shown.outputs) == 1 and not shown.stderr
    assert "<progress" in pages[1] and "&lt;first&gt;" in pages[1] and "<progress" not in pages[-1]
