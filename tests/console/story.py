"""Two days on a street of simulated meters, for the console's tests and its picture."""

from tests.service.incidents.street import METERS, WATCHED_FROM, inventory, routine, spoofed, swapped

VICTIM, SWAPPED, SILENT = METERS[:3]
HOURS = 42


def learning(api):
    """Open a period, and return its traffic."""
    api.post("/learning", json=inventory()).raise_for_status()
    return routine(0, WATCHED_FROM, every=2)


def attack():
    return spoofed(VICTIM, WATCHED_FROM + 20, 20)


def three_incidents():
    """A spoofer takes one meter's address, another meter gets a new radio, and a third falls silent."""
    traffic = routine(WATCHED_FROM, HOURS, [VICTIM]) + attack() + routine(WATCHED_FROM, HOURS, METERS[3:], every=2)
    traffic += routine(WATCHED_FROM + 20, 4, [SWAPPED]) + swapped(SWAPPED, WATCHED_FROM + 24, 18)
    return sorted(traffic + routine(WATCHED_FROM + 10, 14, [SILENT]))
