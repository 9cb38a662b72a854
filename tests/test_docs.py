"""The code in the README, the docs and the examples runs, and gives what the pages show."""

import copy
import inspect

import pandas as pd
import pytest

from tests.manual import api, calls
from tests.manual.pages import PAGES, ROOT, extract_words, find_changes, is_same_output, run

pytestmark = pytest.mark.docs


def format_stale_message(page):
    return f"Run: python -m tests.manual {page.relative_to(ROOT)}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page_shows_what_its_code_gives(page, tmp_path):
    for path, text in find_changes(page, tmp_path).items():
        gist = extract_words if path.suffix == ".svg" else str
        assert gist(path.read_text("utf-8")) == gist(text), format_stale_message(page)


def test_a_stale_output_is_replaced(tmp_path):
    page, text = tmp_path / "page.md", "```python\nprint(1 + 1)\n```\n\n```text\n{}\n```\n"
    page.write_text(text.format(2) + text.format(3), "utf-8")
    assert find_changes(page, tmp_path) == {page: text.format(2) * 2}


@pytest.mark.parametrize(
    ("printed", "same"),
    [("p 0.251 7", True), ("p 0.252 7", False), ("p 0.3 7", False), ("p 0.25 8", False)],
)
def test_an_output_may_differ_only_by_rounding(printed, same):
    assert is_same_output("p   0.250  7", printed) == same


@pytest.mark.parametrize("writer", [api, calls], ids=["api", "calls"])
def test_a_written_page_follows_the_code(writer):
    assert writer.PAGE.read_text("utf-8") == writer.render_page(), format_stale_message(writer.PAGE)


def test_every_call_that_the_table_offers_works(tmp_path):
    y = calls.load_table()[1]
    for model, X in calls.fit_models().values():
        values = {
            "X": X[:20],
            "y": y[:20],
            "row": X[:1],
            "evidence": {"age": 30},
            "costs": pd.DataFrame({"good": [0, 1], "bad": [5, 0]}),
            "variable": "class",
            "name": "housing",
            "table": "applicants",
            "path": tmp_path / "model.bif",
            "n": 3,
        }
        for name in calls.list_methods():
            if name != "fit" and (method := getattr(copy.copy(model), name, None)):
                arguments = inspect.signature(method).parameters.values()
                method(*(values[a.name] for a in arguments if a.default is a.empty))


@pytest.mark.parametrize(
    "script", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name
)
def test_an_example_writes_its_pictures(script, tmp_path):
    assert "output" in run(script, tmp_path)
    assert list((tmp_path / "output").glob("*.svg"))


@pytest.mark.filterwarnings("ignore")
def test_the_notebook_shows_its_pictures():
    import nbclient
    import nbformat

    notebook = nbclient.execute(nbformat.read(ROOT / "examples" / "walkthrough.ipynb", 4))
    outputs = [str(output) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("<svg" in output for output in outputs) >= 4
