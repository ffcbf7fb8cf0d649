"""A real browser on a real service, for the console's tests and for `python -m tests.console.measure`."""

import shutil
import time
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from playwright.sync_api import expect, sync_playwright

from rffi_inference.enrolment import Enrolment, StoredBurst
from rffi_inference.model import Model, context_of
from rffi_radio.simulator.scene import usual_scene
from rffi_service.admin import data_folder as admin
from rffi_service.config import Config
from rffi_service.database.enrolments import add_enrolment
from tests.service.harness import ADMIN_KEY

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ("gpu", "software-rasterizer", "quic", "background-networking", "component-update", "sync")
DESKTOP, PHONE = {"width": 1360, "height": 900}, {"width": 375, "height": 740}
PATIENCE_MS = 30_000  # only stops a hang


@contextmanager
def chromium():
    """Yield one page. Opening another costs more than most tests, and each service's port is an origin of its own."""
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in QUIET)]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        page = browser.new_page(locale="en-GB", viewport=DESKTOP)
        page.set_default_timeout(PATIENCE_MS)
        yield page


@contextmanager
def visit(page, port):
    """Fails afterwards if a script raised, broke the content security policy, or asked another host for anything."""
    page.home, faults = f"http://127.0.0.1:{port}/", []
    listeners = {
        "pageerror": lambda error: faults.append(error.stack),
        "request": lambda sent: sent.url.startswith((page.home, "data:")) or faults.append(sent.url),
        "console": lambda message: "Content Security Policy" in message.text and faults.append(message.text),
    }
    for event, listener in listeners.items():
        page.on(event, listener)
    try:
        yield page
    finally:
        page.context.set_offline(False)
        if page.url.startswith(page.home):
            page.evaluate("sessionStorage.clear()")  # the next test may use the same service
        page.goto("about:blank")
        page.unroute_all(behavior="ignoreErrors")
        page.set_viewport_size(DESKTOP)
        page.mouse.move(0, 0)
        for event, listener in listeners.items():
            page.remove_listener(event, listener)
    assert not faults


def sign_in(page, route="", key=ADMIN_KEY):
    page.goto(f"{page.home}#/{route}")
    expect(page.get_by_label("Admin key")).to_be_focused()
    page.keyboard.insert_text(key)
    page.keyboard.press("Enter")


def rows(page, table):
    return page.get_by_role("table", name=table, exact=True).locator("tbody tr")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def status(page):
    return page.locator(".heading").get_by_role("status")


def stall(page, pattern, method="GET"):
    """Hold these calls back, as a hung service would. Return the list in which they gather."""
    held = []
    page.route(pattern, lambda route: held.append(route) if route.request.method == method else route.fallback())
    return held


def off_the_screen(page):
    """The text of whatever reaches past the right edge of the window."""
    return page.evaluate("""() => [...document.querySelectorAll("main :is(td, h1, h2, dd, button, .chart, .tile)")]
        .filter((one) => one.getBoundingClientRect().right > innerWidth).map((one) => one.textContent)""")


def write_fleet(data_dir, size):
    """Store node-00000 onwards: one simulated radio's fingerprints, spread as the calibration says radios are."""
    model, packets = Model(admin.active_bundle(data_dir, "wifi"), "cpu"), usual_scene("wifi").record(0, 0, 20)
    settings, random = packets.settings, np.random.default_rng(0)
    prints = model.fingerprint(model.front_end.analyse(packets.samples.ravel(), settings), settings)
    between = model.calibration.of(context_of(settings).setting).device
    shifts = random.multivariate_normal(np.zeros(len(between)), between, size, check_valid="ignore")
    first = Enrolment(
        [StoredBurst(packets.samples[0].tobytes(), None, time.time())] * len(prints), prints, settings, {}
    )
    with admin.opened(Config.load(data_dir=data_dir)) as (database, _), database.write() as connection:
        for number, shift in enumerate(shifts):
            enrolment = replace(first, fingerprints=prints.copy())
            enrolment.fingerprints.values[:] += shift * np.isfinite(prints.errors)
            enrolment.fingerprints.cfo_hz[:] += random.normal(0, 20e3)
            add_enrolment(
                connection, admin.COMMAND_LINE, f"node-{number:05}", enrolment, model.checksum, True, None, None
            )
