"""The code in the manual runs, its links lead somewhere, and every public name is documented."""

import inspect
import re
from pathlib import Path

import pytest

import skl_linear
from skl_linear import datasets, drop_in, inference, inspection, plot

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PUBLIC = [
    getattr(module, name)
    for module in (skl_linear, datasets, drop_in, inference, inspection, plot)
    for name in module.__all__
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_runs_and_its_links_resolve(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(), {}
    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(compile(code, page.name, "exec"), names)
    links = re.findall(r"\]\((?!http)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("item", PUBLIC, ids=lambda item: item.__name__)
def test_a_public_name_is_in_the_reference_and_documents_its_parameters(item):
    from numpydoc.docscrape import NumpyDocString

    assert f"`{item.__name__}" in (ROOT / "docs/reference.md").read_text()
    methods = [m for name, m in inspect.getmembers(item, callable) if name[0] != "_"]
    own = [m for m in methods if (getattr(m, "__module__", "") or "").startswith("skl_linear")]
    for documented in item, *own:
        parsed = NumpyDocString(inspect.getdoc(documented))
        assert parsed["Summary"]
        if inspect.isclass(documented) and not inspect.isfunction(vars(documented).get("__init__")):
            continue
        described = {
            n.strip("* ")
            for s in ("Parameters", "Attributes")
            for e in parsed[s]
            for n in e.name.split(",")
        }
        expected = {name for name in inspect.signature(documented).parameters if name[0] != "_"}
        assert expected - {"self"} <= described, documented
