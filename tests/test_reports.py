"""Reports in a real browser."""

import shutil
import xml.etree.ElementTree as xml
from pathlib import Path

import glie
import pytest
from playwright.sync_api import sync_playwright

HOSTILE = "<script>alert(1)</script> $x^2$ &amp;"
RESULTS = {
    "grid": lambda: glie.solve("frozen-lake-8x8", method="value-iteration"),
    "tuples": lambda: glie.solve("blackjack"),
    "line": lambda: glie.solve("gambler"),
    "table": lambda: glie.solve("taxicab", average=True),
    "plan": lambda: glie.solve("sliding-puzzle"),
    "run": lambda: glie.learn("cliff-walking", agent="sarsa", steps=20_000),
    "tiles": lambda: glie.learn("cart-pole", steps=20_000, rollouts=5, representation="tiles"),
    "network": lambda: glie.learn("mountain-car", steps=3000, rollouts=5),
    "bins": lambda: glie.learn("cart-pole", steps=20_000, agent="q-learning", bins="auto"),
    "fit": lambda: glie.fit(glie.simulate("inventory"), 0.95),
    "study": lambda: glie.compare(
        "river-swim", agents={HOSTILE: {}, "q": {"agent": "sarsa", "alpha": [0.1, 0.5]}}, steps=500, seeds=3
    ),
}


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )


@pytest.mark.parametrize("kind", RESULTS)
def test_a_report_works_offline_wide_and_narrow(browser, kind):
    result, path = RESULTS[kind](), Path("report.html").resolve()
    result.report(path)
    page, events = browser.new_page(), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: events.append(what))
    page.on("request", lambda request: events.append(request.url))
    page.goto(path.as_uri())
    assert events == [path.as_uri()] and page.locator("script").count() == 0
    assert page.inner_text("h1") in repr(result) and glie.__version__ in page.inner_text("main")
    assert page.locator("figure svg").count() == len(result.figures)
    for width in (1200, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.close()


def test_labels_stay_text_in_figures():
    figure = glie.compare("forest", agents={"<b>$x^2$ &amp;": {}}, steps=50, seeds=2).figures["final"]
    figure.save("figure.svg")
    figure.save("figure.png")
    assert "<b>$x^2$ &amp;" in xml.parse("figure.svg").getroot().itertext()
    assert Path("figure.png").read_bytes().startswith(b"\x89PNG") and figure._repr_svg_().startswith("<svg")


@pytest.mark.parametrize(
    "make",
    [
        lambda: glie.problem("forest", states=10**6),
        lambda: glie.Model.from_map("." * 999 + "G\n" + ("." * 1000 + "\n") * 999),
    ],
)
def test_a_million_states_make_a_small_report(make):
    glie.solve(make(), 0.9).report("report.html")
    assert Path("report.html").stat().st_size < 5e6
