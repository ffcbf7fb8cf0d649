"""A real browser on a real service, for the console's tests and for `python -m tests.console.measure`."""

import shutil
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from playwright.sync_api import expect, sync_playwright

from rffi_matching.fingerprints import CFO_HZ, SHAPE_FROM
from rffi_radio.simulator.scene import usual_scene
from rffi_service import admin
from rffi_service.config import Config
from rffi_service.database.enrolments import add_enrolment
from rffi_store.enrolment import Enrolment
from rffi_store.model import Model, context_of
from tests.service.harness import ADMIN_KEY

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ("gpu", "quic", "background-networking", "component-update", "sync")
PATIENCE_MS = 30_000  # only stops a hang


@contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in QUIET)]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@contextmanager
def tab(browser, port):
    """Fails afterwards if a script raised, broke the content security policy, or asked another host for anything."""
    origin, faults = f"http://127.0.0.1:{port}/", []
    with browser.new_context(base_url=origin, locale="en-GB", viewport={"width": 1360, "height": 900}) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda sent: sent.url.startswith((origin, "data:")) or faults.append(sent.url))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        yield page
    assert not faults


def sign_in(page, route="", key=ADMIN_KEY):
    page.goto(f"/#/{route}")
    expect(page.get_by_label("Admin key")).to_be_focused()
    page.keyboard.insert_text(key)
    page.keyboard.press("Enter")


def rows(page, table):
    return page.get_by_role("table", name=table, exact=True).locator("tbody tr")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def write_fleet(data_dir, size):
    """Store node-00000 onwards: one simulated radio's fingerprints, spread as the calibration says radios are."""
    model, packets = Model(admin.active_bundle(data_dir, "wifi"), "cpu"), usual_scene("wifi").record(0, 0, 20)
    settings, random = packets.settings, np.random.default_rng(0)
    prints = model.fingerprint(model.front_end.analyse(packets.samples.ravel(), settings), settings)
    between = model.calibration.of(context_of(settings).setting).device
    shifts = np.zeros((size, prints.shape[1]), np.float32)
    shifts[:, SHAPE_FROM:] = random.multivariate_normal(np.zeros(len(between)), between, size, check_valid="ignore")
    shifts[:, CFO_HZ] = random.normal(0, 20e3, size)
    first = Enrolment([packets.samples[0].tobytes()], prints, settings, {})
    with admin.opened(Config.load(data_dir=data_dir)) as (database, _), database.write() as connection:
        for number, shift in enumerate(shifts):
            enrolment = replace(first, fingerprints=prints + shift)
            add_enrolment(connection, admin.COMMAND_LINE, f"node-{number:05}", enrolment, model.checksum, True, None)
