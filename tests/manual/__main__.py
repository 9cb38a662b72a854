"""Refresh the manual: python -m tests.manual [PAGE ...]. With no page, all of it."""

import sys
import tempfile
from pathlib import Path

from tests.manual import api, calls
from tests.manual.pages import PAGES, ROOT, find_changes, run

WRITTEN = {api.PAGE: api.render_page, calls.PAGE: calls.render_page}

for page in [Path(name).resolve() for name in sys.argv[1:]] or [*WRITTEN, *PAGES]:
    with tempfile.TemporaryDirectory() as directory:
        files = {page: WRITTEN[page]()} if page in WRITTEN else find_changes(page, Path(directory))
    for path, text in files.items():
        if not path.exists() or path.read_text("utf-8") != text:
            path.parent.mkdir(exist_ok=True)
            path.write_text(text, "utf-8")
            print(f"Wrote {path.relative_to(ROOT)}", flush=True)

if not sys.argv[1:]:
    for script in ("gallery.py", "mle_and_predictive.py"):
        print(run(ROOT / "examples" / script, ROOT, "docs/images"), end="")
