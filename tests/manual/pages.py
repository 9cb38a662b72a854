"""Run the code of a page as one program, and set what it gives beside what the page shows.

A ``text`` block straight after a ``python`` block is what that block prints. An image straight
after either, from a folder named after the page, is the value of the block's last line.
"""

import ast
import contextlib
import io
import json
import os
import re
import subprocess
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = re.compile(
    r"^```python\n(?P<code>(?s:.*?))^```\n"
    r"(?:\n```text\n(?P<output>(?s:.*?))^```\n)?"
    r"(?:\n!\[[^\]]*\]\((?P<image>.*)\)\n)?",
    re.MULTILINE,
)
DECIMAL = re.compile(r"(-?\d+\.\d+)")
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if EXAMPLE.search(page.read_text("utf-8"))
]


def run(script, directory, *arguments):
    """Run a script on this checkout, as a user would; a warning is a failure."""
    result = subprocess.run(
        [sys.executable, "-P", script, *arguments],
        cwd=directory,
        env=os.environ | {"PYTHONPATH": str(ROOT), "COLUMNS": "100"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert "Warning:" not in result.stderr, result.stderr
    return result.stdout


def find_changes(page, directory):
    """Run a page in a folder, and return its pictures, and its new text if an output is stale."""
    run(__file__, directory, page)
    results = json.loads((directory / "results.json").read_text("utf-8"))
    text, files = page.read_text("utf-8"), {}
    for example, (output, svg) in reversed(list(zip(EXAMPLE.finditer(text), results, strict=True))):
        if example["output"] is not None and not is_same_output(example["output"], output):
            text = files[page] = (
                text[: example.start("output")] + output + text[example.end("output") :]
            )
        if svg is not None:
            files[(page.parent / example["image"]).resolve()] = svg
    return files


def is_same_output(shown, printed):
    """Allow other spacing, and a last decimal that another machine rounds the other way."""
    old, new = DECIMAL.split(shown), DECIMAL.split(printed)
    if [part.split() for part in old[::2]] != [part.split() for part in new[::2]]:
        return False
    return all(
        abs(float(a) - float(b)) < 1.5 * 0.1 ** max(len(n.partition(".")[2]) for n in (a, b))
        for a, b in zip(old[1::2], new[1::2], strict=True)
    )


def extract_words(svg):
    """Return the words of a picture. Its layout, and so its ticks, follow the machine's fonts."""
    texts = ET.fromstring(svg).iterfind(".//{*}text")
    return {word for text in texts for word in re.findall("[A-Za-z]{2,}", "".join(text.itertext()))}


def _execute(page):
    text, scope = page.read_text("utf-8"), {"__name__": "__main__"}
    for example in EXAMPLE.finditer(text):
        tree = ast.parse("\n" * text.count("\n", 0, example.start("code")) + example["code"])
        draws = Path(example["image"] or "").parent.name == page.stem
        last = ast.Expression(tree.body.pop().value) if draws else None
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(compile(tree, page, "exec"), scope)
            svg = last and eval(compile(last, page, "eval"), scope).to_svg()
        yield "".join(f"{line.rstrip()}\n" for line in printed.getvalue().splitlines()), svg


if __name__ == "__main__":
    Path("results.json").write_text(json.dumps(list(_execute(Path(sys.argv[1])))), "utf-8")
