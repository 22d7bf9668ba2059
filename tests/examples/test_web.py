"""examples/web in headless Chromium. `make test-web` installs what else it needs."""

import functools
import json
import os
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

WEB = Path(__file__).parents[2] / "examples" / "web"
SLIDE = """async (moves) => {
    for (const [id, value] of moves) {
        const slider = Object.assign(document.getElementById(id), { value });
        slider.dispatchEvent(new Event("input", { bubbles: true }));
        for (let turn = 0; turn < 20; turn++) await null;  // Lets a run start, but not finish.
    }
}"""
COUNT_RUNS = """async () => {
    const ort = await import("./node_modules/onnxruntime-web/dist/ort.wasm.min.mjs");
    const { prototype } = ort.InferenceSession, { run } = prototype;
    window.runs = 0;
    prototype.run = function (...given) { window.runs++; return run.apply(this, given); };
}"""


@pytest.fixture(scope="module")
def address():
    handler = functools.partial(SimpleHTTPRequestHandler, directory=WEB)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    path = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert path, "Install Chromium, or name it or Chrome in the variable CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture
def page(browser, address):
    """Every test also requires that nothing is thrown, and nothing fetched from elsewhere."""
    faults, requests = [], []
    with browser.new_context() as context:
        context.on("request", lambda request: requests.append(request.url))
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(address)
        yield page
    assert not faults
    assert all(url.removeprefix("blob:").startswith(address) for url in requests)


def settled(page):
    """The detections on show, or None, once the page has nothing left to do."""
    page.wait_for_selector("#result[aria-busy=false]", timeout=120_000)
    return json.loads(page.text_content("#json") or "null")


def choose(page, **files):
    for picker, path in files.items():
        page.set_input_files(f"#{picker}", path)
    return settled(page)


@pytest.mark.parametrize(
    ("model", "photo"), [("ready", "upright"), ("ready", "turned"), ("pose", "upright")]
)
def test_it_finds_what_python_finds(page, models, photos, assert_as_in_python, model, photo):
    found = choose(page, model=models[model], photo=photos[photo])
    assert_as_in_python(found, models[model], photos[photo])
    assert page.locator(".point").count() == (2 * len(found) if model == "pose" else 0)


@pytest.mark.parametrize("width", [360, 1280])
def test_boxes_lie_on_the_photo_at_any_width(page, models, photos, width):
    page.set_viewport_size({"width": width, "height": 400})
    found = choose(page, model=models["tiny"], photo=photos["turned"])
    left, top, across, down = page.locator("canvas").bounding_box().values()
    drawn = np.array([list(box.bounding_box().values()) for box in page.locator(".box").all()])
    drawn[:, 2:] += drawn[:, :2]
    expected = np.array([each["box"] for each in found]) * across / 600 + [left, top] * 2
    np.testing.assert_allclose(drawn[::-1], expected, atol=1)
    assert across / down == pytest.approx(600 / 400, abs=0.01)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_slider_moves_do_not_pile_up(page, models, photos, assert_as_in_python):
    before = choose(page, model=models["ready"], photo=photos["upright"])
    page.evaluate(COUNT_RUNS)
    page.evaluate(SLIDE, [*(["score", step / 100] for step in range(50, 4, -1)), ["iou", 0.8]])
    after = settled(page)
    assert page.evaluate("runs") == 2
    assert len(after) > len(before)
    assert_as_in_python(after, models["ready"], photos["upright"], 0.05, 0.8)
    assert page.locator("output").all_text_contents() == ["0.05", "0.80"]
    page.evaluate(SLIDE, [["score", 0.99]])
    assert settled(page) == []
    assert page.text_content("#status").startswith("0 detections")


def test_transparent_pixels_are_white(page, models, tmp_path):
    Image.new("RGBA", (64, 64)).save(tmp_path / "clear.png")
    found = choose(page, model=models["tiny"], photo=tmp_path / "clear.png")
    assert found[0]["score"] == pytest.approx(1)


def test_a_class_name_stays_text(page, models, photos):
    best = choose(page, model=models["tiny"], photo=photos["upright"])[0]
    assert best["name"].startswith("<img")
    assert page.locator(".label").last.text_content() == f"{best['name']} {best['score']:.2f}"
    assert page.locator("img").count() == 0


@pytest.mark.parametrize(
    ("picker", "file", "message"),
    [
        ("model", "raw", "raw.onnx: It has no post-processing"),
        ("model", "fixed", "fixed.onnx: Its thresholds are fixed"),
        ("model", "no-preprocess", "without --no-preprocess"),
        ("model", "not-a-model", "coffee.png: It could not be loaded as an ONNX model"),
        ("photo", "raw", "raw.onnx: This browser cannot read it as a picture"),
    ],
)
def test_a_wrong_file_is_explained_and_can_be_replaced(page, models, photos, picker, file, message):
    right = {"model": models["tiny"], "photo": photos["upright"]}
    found = choose(page, **right)
    assert choose(page, **{picker: models[file]}) is None
    assert message in page.inner_text(f"#{picker}-error")
    assert page.locator(".box").count() == 0
    assert choose(page, **{picker: right[picker]}) == found
    assert page.locator(".error:visible").count() == 0
