"""The HTML report in a real browser."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page, sync_playwright

NAMES = ["<script>alert(1)</script>", "a|b", "=1+1", "주문 서비스"]
KAFKA = {"replicas": 3, "topics": [{"name": "orders", "partitions": 6, "msg_rate": 600}]}
ODD_NAMES = {
    "name": NAMES[0],
    "kafka": KAFKA,
    "variants": {name: {"kafka.replicas": 4 + index} for index, name in enumerate(NAMES)},
}
LARGE = {
    "runs": 2,
    "pulsar": {
        "brokers": 100,
        "namespaces": [{"name": "a/b", "bundles": 10_000, "topics": 50_000, "msg_rate": 2e6}],
    },
    "variants": {name: {"rollout.strategy": name} for name in ["on-delete", "replace-pool"]},
}
TIMEOUTS = "--vary=kafka.consumer.session.timeout.ms=10000..90000:10000"

# Each page: its scenario (an example's name, or the scenario itself) and its command.
PAGES: dict[str, tuple[object, list[str]]] = {
    "compare": ("pulsar-strategies", ["compare"]),
    "run": ("pulsar-strategies", ["run"]),
    "explain": ("kafka-session-timeout", ["explain"]),
    "lines": ("kafka-session-timeout", ["sweep", TIMEOUTS]),
    "heat-map": (
        "kafka-session-timeout",
        ["sweep", TIMEOUTS, "--vary=kafka.timing.startup=10s,30s,1m"],
    ),
    "odd-names": (ODD_NAMES, ["compare"]),
    "large": (LARGE, ["compare"]),
}

CLIPPED_LABELS = """() => [...document.querySelectorAll('svg text')].filter(text => {
    const [inner, outer] = [text, text.ownerSVGElement].map(e => e.getBoundingClientRect());
    return inner.width > 0 && (inner.left < outer.left || inner.right > outer.right
        || inner.top < outer.top || inner.bottom > outer.bottom);
}).map(text => text.textContent)"""


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def write_page(name: str, folder: Path) -> Path:
    scenario, command = PAGES[name]
    if isinstance(scenario, str):
        text = subprocess.check_output(["rollcast", "example", scenario])
    else:
        text = json.dumps(scenario).encode()
    path = folder / f"{name}.html"
    subprocess.check_output(["rollcast", *command, "-", "--html", str(path)], input=text)
    return path


def open_offline(browser: Browser, path: Path) -> Page:
    """Fails if the page fetches anything, runs anything or upsets the browser."""
    page = browser.new_page(offline=True, viewport={"width": 1100, "height": 800})
    events: list[str] = []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.goto(path.as_uri())
    assert events == [path.as_uri()]
    assert page.locator("script").count() == 0
    return page


@pytest.mark.parametrize("name", PAGES)
def test_the_verdict_comes_first_and_every_figure_is_whole(
    browser: Browser, tmp_path: Path, name: str
) -> None:
    path = write_page(name, tmp_path)
    page = open_offline(browser, path)
    for closed in page.locator("details:not([open]) > summary").element_handles():
        closed.click()
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)

    assert path.stat().st_size < 5_000_000
    assert "downtime" in page.locator("header + #verdict").inner_text()
    boxes = [figure.bounding_box() for figure in page.locator("figure svg").all()]
    assert boxes and all(box and box["width"] > 900 and box["height"] > 150 for box in boxes)
    assert page.evaluate(CLIPPED_LABELS) == []
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_names_stay_text(browser: Browser, tmp_path: Path) -> None:
    page = open_offline(browser, write_page("odd-names", tmp_path))

    assert page.title() == page.locator("h1").inner_text() == NAMES[0]
    assert page.locator("table").first.locator("td:first-child").all_inner_texts()[1:] == NAMES
    labels = {text.strip() for text in page.locator("#scores text").all_text_contents()}
    assert labels >= set(NAMES)


def test_a_png_draws_korean_with_a_font_of_the_system(tmp_path: Path) -> None:
    if not subprocess.check_output(["fc-list", ":lang=ko"]):
        pytest.skip("this machine has no Korean font")

    def picture(name: str) -> bytes:
        scenario = json.dumps({"runs": 1, "kafka": KAFKA, "variants": {name: {}}}).encode()
        command = ["rollcast", "compare", "-", "--plots", str(tmp_path)]
        subprocess.check_output(command, input=scenario)
        return (tmp_path / "scores.png").read_bytes()

    # As boxes, the two would look alike.
    assert picture("주문") != picture("결제")
