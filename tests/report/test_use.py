"""The report in Chromium, with mouse, touch and keyboard input, and in print."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix

import bnclassify as bn
from tests.support import make_mixed_table

pytestmark = [pytest.mark.browser, pytest.mark.filterwarnings("ignore::ResourceWarning")]

SCRIPT = "<!--<script></script><img src=x onerror='window.ran = 1'>"
COUNT_OVERFLOWING = """(selector) => [...document.querySelectorAll(selector)].filter(
    (part) => part.getBoundingClientRect().right > document.documentElement.clientWidth).length"""


@pytest.fixture(scope="module")
def credit():
    X, y = bn.datasets.load_credit()
    model = bn.KDB(k=3, bins=5).fit(X, y)
    return model, model.report(X=X, y=y)


def get_graph_box(page):
    """Return the graph's x and y offsets in its viewport, and its width."""
    script = """(graph) => {
        const [inner, outer] = [graph, graph.parentNode].map((n) => n.getBoundingClientRect());
        return [inner.x - outer.x, inner.y - outer.y, inner.width]}"""
    return np.round(page.locator(".pannable:visible .graph-content").evaluate(script))


def scroll_to_graph_center(page):
    frame = page.locator(".pannable:visible")
    frame.evaluate("frame => frame.scrollIntoView({block: 'center'})")
    box = frame.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def simulate_touch(page, starts, ends):
    session = page.context.new_cdp_session(page)
    for step, points in enumerate(np.linspace(starts, ends, 8).tolist()):
        touch_points = [{"x": x, "y": y, "id": n} for n, (x, y) in enumerate(points)]
        kind = "touchMove" if step else "touchStart"
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touch_points})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_the_wheel_scrolls_the_page_and_with_ctrl_zooms(credit, visit):
    page = visit(credit[1])
    x, y = scroll_to_graph_center(page)
    before, top = get_graph_box(page), page.evaluate("scrollY")
    page.mouse.move(x, y)
    page.mouse.wheel(0, 60)
    page.wait_for_function("top => scrollY > top", arg=top)
    assert (get_graph_box(page) == before).all()
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.wait_for_function("w => cards.getBoundingClientRect().width > w", arg=1.1 * before[2])


def test_dragging_moves_the_graph_and_sets_no_evidence(credit, visit):
    page = visit(credit[1])
    page.locator("#cards .target .state").first.hover()
    box, before = page.locator("#cards .target .state").first.bounding_box(), get_graph_box(page)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2 + 90, box["y"], steps=3)
    page.mouse.up()
    assert get_graph_box(page)[0] - before[0] == pytest.approx(90, abs=2)
    assert page.locator("#findings button").count() == 0


@pytest.mark.parametrize("view", ["Bars", "Outline"])
def test_two_fingers_zoom_the_graph_and_one_scrolls_the_page(view, credit, visit):
    page = visit(credit[1], phone=True)
    page.get_by_role("button", name=view).tap()
    assert "two fingers" in page.inner_text("#hint")
    x, y = scroll_to_graph_center(page)
    before = get_graph_box(page)
    assert (
        before[2] / page.locator(".pannable:visible .graph-content").evaluate("s => s.offsetWidth")
        > 0.8
    )
    simulate_touch(page, [(x - 40, y), (x + 40, y)], [(x - 80, y), (x + 80, y)])
    assert get_graph_box(page)[2] == pytest.approx(2 * before[2], rel=0.05)
    assert page.evaluate("visualViewport.scale") == 1
    before, top = get_graph_box(page), page.evaluate("scrollY")
    simulate_touch(page, [(x, y)], [(x, y - 150)])
    page.wait_for_function("top => scrollY > top + 50", arg=top)
    assert (get_graph_box(page) == before).all()


def test_a_phone_lists_the_cards_and_keeps_the_class_visible(credit, visit):
    page = visit(credit[1], phone=True)
    page.locator("#cards .card").last.locator(".state").first.tap()
    assert page.locator("#findings button").count() == 1
    assert 0 <= page.locator("#answer").bounding_box()["y"] < 20
    assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.parametrize("view", ["Bars", "Outline"])
def test_the_keyboard_pans_and_zooms(view, credit, visit):
    page = visit(credit[1])
    page.get_by_role("button", name=view).press("Enter")
    page.get_by_role("button", name="Fit").press("Enter")
    before = get_graph_box(page)
    for key in ("Tab", "ArrowRight", "ArrowUp"):
        page.keyboard.press(key)
    assert get_graph_box(page) - before == pytest.approx([-80, 80, 0], abs=1)
    page.keyboard.press("+")
    assert get_graph_box(page)[2] > 1.2 * before[2]
    page.keyboard.press("0")
    assert (get_graph_box(page) == before).all()


def is_in_viewport(page, element):
    box, frame = element.bounding_box(), page.locator(".pannable:visible").bounding_box()
    return (
        0 <= box["x"] - frame["x"] < frame["width"] and 0 <= box["y"] - frame["y"] < frame["height"]
    )


def test_the_graph_follows_the_focus(credit, visit):
    page = visit(credit[1])
    page.locator("#card-view").focus()
    for key in ["ArrowLeft"] * 40 + ["Tab", "Tab", "Space"]:
        page.keyboard.press(key)
    assert is_in_viewport(page, page.locator(":focus"))
    assert page.inner_text("#findings") == "class: bad"


def test_search_finds_a_feature_in_each_view(credit, visit):
    page = visit(credit[1])
    for view in ("Outline", "Bars"):
        page.get_by_role("button", name=view).click()
        page.fill("#search", "")
        page.fill("#search", "Num dep")
        selected = page.locator(".selected:visible")
        assert selected.text_content().strip().startswith("num_dependents")
        assert is_in_viewport(page, selected)
    assert page.inner_text("#panel").startswith("P(num_dependents |")
    page.get_by_role("button", name="List").click()
    page.fill("#search", "status")
    assert page.locator("#cards .card:visible").count() == 3
    page.fill("#search-effects", "status")
    assert page.locator(".effect").count() == 3


def test_every_row_of_a_long_table_can_be_reached(credit, visit):
    model, page = credit[0], visit(credit[1])
    name = max(model.states_, key=lambda name: len(model.cpd(name)))
    table, figure, cells = model.cpd(name), page.locator("#panel figure").first, []
    assert len(table) > 400
    page.select_option("#inspected", label=name)
    while True:
        cells += figure.locator("td").all_text_contents()
        if figure.get_by_text("Next").is_disabled():
            break
        figure.get_by_text("Next").click()
    assert [*map(float, cells)] == pytest.approx(table.to_numpy().ravel(), abs=0.00051)
    for menu, state in zip(figure.locator("select").all(), table.index[-7], strict=True):
        menu.select_option(label=str(state))
    assert figure.locator("tbody th").all_text_contents() == [*map(str, table.index[-7])]
    assert [*map(float, figure.locator("td").all_text_contents())] == pytest.approx(
        table.iloc[-7].to_numpy(), abs=0.00051
    )


@pytest.mark.parametrize("phone", [False, True])
def test_a_wide_table_shows_its_last_column(phone, visit):
    towns = np.random.default_rng(0).integers(0, 45, 2000)
    X, y = pd.DataFrame({"town": [f"town {n}" for n in towns]}), towns % 35
    page = visit(bn.NaiveBayes().fit(X, y).report(X=X, y=y), phone=phone)
    assert page.locator("#panel figure").first.locator("td").count() == 45 * 35
    assert page.locator("#confusion td").count() == 35 * 35
    assert page.evaluate(COUNT_OVERFLOWING, "td") == 0


def test_printing_keeps_every_table_card_and_effect(visit):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 3, (400, 30)), rng.integers(0, 2, 400)
    model = bn.KDB(k=3).fit(X, y)
    page = visit(model.report(X=X, y=y))
    page.click("#zoom-in")
    page.fill("#search", "x29")
    page.set_viewport_size({"width": 718, "height": 1000})
    page.emulate_media(media="print")
    page.wait_for_selector("#print-tables td")
    tables = page.locator("#print-tables figure:first-of-type td:visible").count()
    assert tables == sum(model.cpd(name).size for name in model.states_)
    assert page.locator("#cards .card:visible").count() == 30
    assert page.locator(".effect:visible").count() == 30
    assert page.locator("#outline .node:visible").count() == 31
    assert page.evaluate(COUNT_OVERFLOWING, "td, .card, .effect, svg") == 0


def test_the_threshold_moves_the_counts_and_the_point_on_the_curve(credit, visit):
    (X, y), model, page = bn.datasets.load_credit(), credit[0], visit(credit[1])
    page.select_option("#positive", label="bad")
    for threshold in (0.2, 0.731):
        page.fill("#threshold", str(threshold))
        counts = confusion_matrix(y != "bad", model.predict_proba(X)[:, 0] < threshold)
        assert page.locator("#outcomes td").all_text_contents() == [*map(str, counts.ravel())]
        point_x = float(page.get_attribute("#roc circle", "cx"))
        assert point_x / 260 == pytest.approx(counts[1, 0] / counts[1].sum())


@pytest.mark.parametrize("kind", [bn.AutoBayes, bn.GaussianBayes])
def test_a_model_that_cannot_run_has_its_graph_and_effects(kind, visit):
    page = visit(kind().fit(*make_mixed_table()).report())
    assert page.is_visible("#unavailable-notice")
    page.click("#node-2")
    assert "Effect on the log odds" in page.inner_text("#panel")
    assert page.locator(".effect .heat").count() == 5


@pytest.mark.parametrize("bypass_csp", [False, True])
def test_names_and_states_stay_text(bypass_csp, visit):
    """With the content security policy bypassed, unescaped markup would execute."""
    X, y = make_mixed_table()
    X = X.rename(columns={"shape": SCRIPT}).replace("red", f"</td>{SCRIPT}")
    y = y.replace("ant", f"</svg>{SCRIPT}").rename("{{ 7 * 7 }}")
    X.index = y.index = [f"{SCRIPT}{number}" for number in X.index]
    model = bn.TAN().fit(X, y)
    page = visit(model.report(X=X, y=y), bypass_csp=bypass_csp)
    page.select_option("#examples", "0")
    page.get_by_role("button", name="Outline").click()
    for position, (name, states) in enumerate(model.states_.items()):
        page.click(f"#node-{position}")
        figure = page.locator("#panel figure").first
        assert figure.locator("figcaption").text_content().startswith(f"P({name}")
        headings = figure.locator("tbody th" if name == y.name else "thead th:not(.key)")
        assert headings.all_text_contents() == [*map(str, states)]
    assert page.evaluate("window.ran") is None
    assert page.locator("img").count() == 0


def test_a_typed_special_value_gets_its_own_state(visit):
    values = np.repeat([-9999, *range(30)], 20)
    y = np.where(values < 0, 0.9, values / 60) > np.random.default_rng(0).random(len(values))
    model = bn.NaiveBayes().fit(pd.DataFrame({"score": values}), y)
    page = visit(model.report())
    for value in (-9999, -9998):
        page.get_by_role("spinbutton", name="score").fill(str(value))
        displayed = page.locator("#answer [data-state='1']").get_attribute("data-probability")
        assert float(displayed) == pytest.approx(model.predict_proba({"score": value})[0, 1])
