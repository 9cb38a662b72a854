"""How long the report takes to answer a click, in Chromium: python benchmarks/report.py."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import bnclassify as bn

# Reading a height makes the browser lay the page out, so that is timed too.
CLICK = """(place) => {
    document.querySelectorAll("#cards .card")[place].querySelector("[data-state]").click();
    return document.body.offsetHeight}"""


def measure_updates(page):
    """Return the milliseconds of processor time that each of some clicks takes."""
    session, times = page.context.new_cdp_session(page), []
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def clock():
        metrics = session.send("Performance.getMetrics")["metrics"]
        return 1000 * next(each["value"] for each in metrics if each["name"] == "ThreadTime")

    for position in range(1, 16):
        start = clock()
        page.evaluate(CLICK, position)
        times.append(clock() - start)
        page.wait_for_timeout(250)  # until the bars have moved
    return times


def make_table(n_classes):
    """Return 99 features of four states, each like its neighbour or the class in some rows."""
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 4, (5000, 99)), rng.integers(0, n_classes, 5000)
    for column in range(1, 99):
        source = rng.random(5000)
        like = [X[:, rng.integers(max(column - 4, 0), column)], (y + column) % 4]
        X[:, column] = np.select([source < 0.4, source < 0.5], like, X[:, column])
    return X, y


def main():
    print("| model of 100 nodes | classes | page | median update | slowest |")
    print("|---|--:|--:|--:|--:|")
    cases = (bn.TAN(), 2), (bn.TAN(), 26), (bn.AODE(), 2)
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as directory:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for model, n_classes in cases:
            path, page = Path(directory, "report.html"), browser.new_page(offline=True)
            model.fit(*make_table(n_classes)).report(path)
            page.goto(path.as_uri())
            times = measure_updates(page) if page.is_visible("#board") else []
            speed = f"{np.median(times):.0f} ms | {max(times):.0f} ms" if times else "too large | "
            print(f"| `{model!r}` | {n_classes} | {path.stat().st_size / 1e6:.1f} MB | {speed} |")
            page.close()
        browser.close()


if __name__ == "__main__":
    main()
