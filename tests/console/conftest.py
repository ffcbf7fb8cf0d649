import pytest

from tests.console.harness import CHROMIUM, chromium, visit
from tests.service.conftest import serve  # noqa: F401
from tests.service.incidents.conftest import learned, street  # noqa: F401


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed")
    with chromium() as started:
        yield started


@pytest.fixture
def api(serve):  # noqa: F811
    return serve()


@pytest.fixture
def page(browser, api):
    with visit(browser, api.port) as opened:
        yield opened
