"""Time the console with 10,000 devices, or with `--screenshot` take the README's picture of a simulated attack."""

import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, time

from tests.console.harness import button, chromium, rows, sign_in, visit, write_fleet
from tests.console.story import HOURS, learning, three_incidents
from tests.service.harness import ServiceProcess
from tests.service.incidents import street

DEVICES, ROUNDS = 10_000, 5
PICTURE = Path(__file__).parents[2] / "docs" / "console.png"

# The seconds from an action until the frame after the table changes.
TIME_CHANGE = """(action) => new Promise((done) => {
  const [input, list] = ["input[type=search]", "form + div"].map((selector) => document.querySelector(selector));
  const started = performance.now();
  const painted = () => requestAnimationFrame(() => setTimeout(() => done((performance.now() - started) / 1e3)));
  new MutationObserver(painted).observe(list, { childList: true, subtree: true });
  if (action.click) return document.querySelector(`[data-key="${action.click}"]`).click();
  input.value = action.search;
  input.dispatchEvent(new Event("input", { bubbles: true }));
})"""


def open_fleet(browser, port):
    with visit(browser, port) as page:
        sign_in(page, "capture")
        button(page, "Sign out").wait_for()
        started, seconds = perf_counter(), {}
        page.goto(page.home + "#/fleet")
        for name, shown in (
            ("table", page.get_by_text(f"of {DEVICES:,}")),
            ("map", page.locator(".chart canvas")),
            ("look-alikes", rows(page, "Estimated error rates")),
        ):
            shown.wait_for()
            seconds[name] = perf_counter() - started
        for name, action in (
            ("next", {"click": "Next"}),
            ("sort", {"click": "Enrolment"}),
            ("search", {"search": "99"}),
        ):
            seconds[name] = page.evaluate(TIME_CHANGE, action)
        button(page, "Sign out").click()
        return seconds


def time_large_fleet(browser):
    with TemporaryDirectory() as folder:
        write_fleet(Path(folder), DEVICES)
        with ServiceProcess(folder) as service:
            rounds = [open_fleet(browser, service.port) for _ in range(ROUNDS)]
    for name in rounds[0]:
        print(f"{name:12}{median(seconds[name] for seconds in rounds):6.2f} s")


def take_screenshot(browser):
    street.FIRST_MIDNIGHT_S = time() - (street.WATCHED_FROM + HOURS) * 3600  # so that the story ends now
    with TemporaryDirectory() as folder, ServiceProcess(folder) as service, visit(browser, service.port) as page:
        street.send(service.api, learning(service.api))
        service.api.post("/learning/finish").raise_for_status()
        street.send(service.api, three_incidents())
        sign_in(page)
        for shown in ("The other radio", "by design"):
            page.get_by_text(shown).first.wait_for()
        page.screenshot(path=PICTURE, clip=page.locator("body").bounding_box())


if __name__ == "__main__":
    with chromium() as started:
        (take_screenshot if "--screenshot" in sys.argv else time_large_fleet)(started)
