"""The end of a learning period: enrol each listed device whose frames came from one radio, and flag the rest."""

import time
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple

from sqlalchemy import Connection, delete, select, update

from rffi_inference.enrolment import EnrolmentConflict
from rffi_matching.templates import ENOUGH_BURSTS
from rffi_matching.watch.two_radios import Sorted, sort_out
from rffi_matching.watch.two_receivers import Comparer
from rffi_service.database.addresses import MOST_ADDRESSES, read_addresses
from rffi_service.database.devices import DeviceChange, change_device, get_device
from rffi_service.database.engine import Database
from rffi_service.database.enrolments import device_exists
from rffi_service.database.events import Actor
from rffi_service.database.heard import Kept, enrol_kept, read_kept
from rffi_service.database.incident_records import OTHER_RADIO
from rffi_service.database.incidents import live_incidents
from rffi_service.database.learning import LearnerState, end_period, stop_listening
from rffi_service.database.tables import addresses
from rffi_service.database.watch_tables import heard, learners, learning
from rffi_service.incidents.listening import is_over
from rffi_service.incidents.vouching import comparer_for, unscored, vouched
from rffi_service.state.recogniser import Recogniser

LEASE_S = 30.0  # after which another worker takes the job over, as from one that was killed
COMPARED_AT_ONCE, STORED_AT_ONCE = 400, 10  # devices


class Outcome(NamedTuple):
    state: LearnerState
    reason: str | None = None
    protocol: str = ""
    bursts: Sequence[Kept] = ()


def settle(database: Database, recognisers: Mapping[str, Recogniser]) -> bool:
    """Return whether this call did the job. Each device is stored whole or not at all, so any worker can go on."""
    with database.write() as connection:
        if not is_over(connection):
            return False
        created, name = connection.execute(select(learning.c.created, learning.c.actor)).one()
        actor = Actor(name)
        stop_listening(connection, actor)
        _renew(connection, created)
        waiting = connection.scalars(
            select(learners.c.device_id).filter_by(state="listening").order_by("device_id")
        ).all()
    for first in range(0, len(waiting), COMPARED_AT_ONCE):
        with database.read() as connection:
            outcomes = list(_decide(connection, recognisers, waiting[first : first + COMPARED_AT_ONCE]).items())
        for start in range(0, len(outcomes), STORED_AT_ONCE):
            with database.write() as connection:
                if not _renew(connection, created):
                    return True
                for device_id, outcome in outcomes[start : start + STORED_AT_ONCE]:
                    _store(connection, actor, recognisers, device_id, outcome)
    with database.write() as connection:
        if _renew(connection, created):
            end_period(connection, actor, "finished")
    return True


def _renew(connection: Connection, created: float) -> bool:
    """False if the period has been cancelled, or finished by another."""
    own = update(learning).filter_by(created=created, state="enrolling")
    return connection.execute(own.values(leased=time.time() + LEASE_S)).rowcount > 0


def _decide(connection: Connection, recognisers: Mapping[str, Recogniser], names: Sequence[str]) -> dict[str, Outcome]:
    outcomes = dict.fromkeys(names, Outcome("unheard", "no frame from its addresses could be used"))
    for known in recognisers.values():
        held = {name: own for name in names if (own := read_kept(connection, known.model, heard.c.learner == name))}
        found = sort_out(known.model.calibration, {name: unscored(own) for name, own in held.items()})
        comparer = comparer_for(known, held)
        for name, own in held.items():
            if outcomes[name].state in ("unheard", "too_few"):
                outcomes[name] = _outcome(connection, known, comparer, name, own, found[name])
    return outcomes


def _outcome(
    connection: Connection, known: Recogniser, comparer: Comparer, device_id: str, bursts: list[Kept], found: Sorted
) -> Outcome:
    if found.minority:
        return Outcome("flagged", f"a second radio sent about {found.minority} of its packets; one may be a spoofer")
    if live_incidents(connection, OTHER_RADIO, [device_id]):
        return Outcome("flagged", "it has an incident about another radio, which must be resolved first")
    if not found.sound.any():
        return Outcome("too_few", f"no receiver heard the {ENOUGH_BURSTS} usable frames that a template needs")
    try:
        # The inventory vouches that it is a device of its own, since a large fleet always has some look-alikes.
        telling, enrolled = list(compress(bursts, found.telling)), device_id in known.members
        passed = vouched(known, comparer, device_id, telling, same_radio=enrolled, force=True)
    except EnrolmentConflict as conflict:
        return Outcome("flagged", str(conflict).partition(":")[0])
    sound = {one.burst_id for one in compress(bursts, found.sound)}
    if not (kept := [one for one in passed if one.burst_id in sound]):
        return Outcome("too_few", f"its clearest receiver heard under {ENOUGH_BURSTS} usable frames")
    return Outcome("enrolled", None, known.model.protocol, kept)


def _store(
    connection: Connection, actor: Actor, recognisers: Mapping[str, Recogniser], device_id: str, outcome: Outcome
) -> None:
    listed = connection.execute(select(learners).filter_by(device_id=device_id, state="listening")).first()
    if listed is None:
        return
    known = recognisers.get(outcome.protocol)
    if known and device_id not in known.members and device_exists(connection, device_id):
        outcome, known = Outcome("flagged", "the device has another radio, which these cannot be compared with"), None
    if known:
        enrol_kept(connection, actor, known.model, device_id, outcome.bursts)
        taken = connection.scalars(select(addresses.c.address).where(addresses.c.address.in_(listed.addresses)))
        own = [*read_addresses(connection, device_id), *sorted(set(listed.addresses) - set(taken))][:MOST_ADDRESSES]
        labels = dict(list((listed.labels | get_device(connection, device_id)["labels"]).items())[-32:])
        change_device(connection, actor, device_id, DeviceChange(addresses=own, labels=labels))
    if outcome.state == "flagged":  # so that the operator can enrol whichever radio is genuine
        owner = device_id if device_exists(connection, device_id) else None
        theirs = update(heard).filter_by(learner=device_id)
        connection.execute(theirs.values(purpose="stranger", learner=None, device_id=owner))
    connection.execute(delete(heard).filter_by(learner=device_id))
    connection.execute(
        update(learners).filter_by(device_id=device_id).values(state=outcome.state, reason=outcome.reason)
    )
