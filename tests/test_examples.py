"""The examples in the manual run."""

import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]


def run_example(name, capsys):
    runpy.run_path(str(ROOT / "docs/examples" / name), run_name="__main__")
    return capsys.readouterr().out


def test_quickstart(capsys):
    printed = run_example("quickstart.py", capsys)
    assert "boundary 1.147481" in printed
    assert "accuracy 0.725" in printed
    assert "LogisticRegression" in printed
