"""The page, in headless Chromium."""

import io
import os
import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=40_000)


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # where its sandbox cannot start
    with sync_playwright() as playwright:
        flags = [
            "--disable-gpu",
            "--disable-quic",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ]
        yield playwright.chromium.launch(
            executable_path=path, args=flags, chromium_sandbox=not is_root
        )


@pytest.fixture
def page(browser, server):
    faults, asked = [], []
    with browser.new_context(viewport={"width": 1200, "height": 800}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: asked.append(request.url))
        page.goto(server)
        yield page
    assert not faults
    assert all(url.removeprefix("blob:").startswith("http://127.0.0.1:") for url in asked)


def settled(page):
    expect(page.locator("#after")).to_be_visible()
    expect(page.locator("#busy")).to_be_hidden()


def streakiness(page):
    shot = Image.open(io.BytesIO(page.locator("#viewer").screenshot())).convert("L")
    return np.abs(np.diff(np.asarray(shot, float), axis=1)).mean()


def downloaded(page, button="Download"):
    with page.expect_download() as waiting:
        page.get_by_role("button", name=button, exact=True).click()
    return waiting.value.suggested_filename, waiting.value.path().read_bytes()


def test_upload_compare_zoom_and_download(page, run, save, rainy, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "Maker"
    path = save("<b>wet & windy.jpg", rainy, quality=95, exif=exif)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose photos").press("Enter")
    chooser.value.set_files(path)
    settled(page)
    expect(page.locator("#name")).to_have_text(path.name)
    expect(page.locator("#summary")).to_contain_text("rain")
    expect(page.locator("#removed")).to_have_text("Removed rain.")

    divider, frame = page.locator("#divider"), page.locator("#viewer").bounding_box()
    divider.press("Home")
    restored = streakiness(page)
    divider.press("ArrowRight")
    divider.hover()
    page.mouse.down()
    page.mouse.move(frame["x"] + 0.95 * frame["width"], 300)
    page.mouse.up()
    expect(divider).to_have_attribute("aria-valuenow", "95")
    assert streakiness(page) > 1.2 * restored

    page.get_by_role("button", name="Actual pixels").click()
    assert page.locator("#after").bounding_box()["width"] == rainy.shape[1]

    page.get_by_label("Strength", exact=False).first.fill("60")
    name, data = downloaded(page)
    run("restore", path, "-o", tmp_path / "same.jpg", "--strength", 0.6)
    assert name.endswith("wet & windy-restored.jpg")
    assert data == (tmp_path / "same.jpg").read_bytes()
    assert b"Maker" in data


def test_a_bad_file_is_named_and_the_next_still_works(page, save, rainy, tmp_path):
    (tmp_path / "notes.jpg").write_text("hello")
    page.locator("#files").set_input_files([tmp_path / "notes.jpg", save("scan.tif", rainy)])
    expect(page.get_by_role("alert")).to_contain_text("notes.jpg could not be done: not an image")
    page.get_by_role("button", name="scan.tif").click()
    settled(page)
    expect(page.get_by_role("alert")).to_be_hidden()
    assert page.locator("#after").evaluate("image => image.naturalWidth") == rainy.shape[1]
    assert downloaded(page, "Download all")[0] == "scan-restored.tif"


@pytest.mark.parametrize("how", ["drop", "paste"])
def test_the_estimate_follows_the_sliders_of_a_dropped_or_pasted_photo(page, save, scene, how):
    page.evaluate(
        """([how, bytes]) => {
            const data = new DataTransfer();
            data.items.add(new File([new Uint8Array(bytes)], "a.jpg"));
            document.dispatchEvent(how === "drop"
                ? new DragEvent(how, { dataTransfer: data })
                : new ClipboardEvent(how, { clipboardData: data }));
        }""",
        [how, list(save("a.jpg", scene).read_bytes())],
    )
    expect(page.locator("#removed")).to_contain_text("nothing to remove")
    page.get_by_text("Add weather").click()
    page.locator("input[name=snow]").fill("90")
    expect(page.locator("#summary")).to_contain_text("snow")


def test_the_sample_fits_a_phone_behind_a_token(page, locked):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(locked[0])
    page.get_by_role("button", name="Try a sample").click()
    page.locator("#token").fill(locked[1])
    page.keyboard.press("Enter")
    settled(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
