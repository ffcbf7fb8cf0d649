"""From stored enrolments to each device's templates, and from those to a gallery."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, partial
from itertools import groupby
from operator import attrgetter
from typing import Literal, NamedTuple, TypedDict

import numpy as np

from rffi_inference.enrolment import copy_finder
from rffi_inference.model import Model
from rffi_matching.enrolment.copies import CopyFinder
from rffi_matching.fingerprints import Dated, Fingerprints, Floats
from rffi_matching.gallery import Gallery
from rffi_matching.templates import Context, Template

# Format 1 stored copies of a burst. A template's bursts are compared with this many distinct ones: enough to show
# that it is not made of copies, while the time to build it stays linear.
REMEMBERED_BURSTS = 512

State = Literal["pending", "active", "revoked"]


class StoredEnrolment(NamedTuple):
    """One enrolment, as a model sees it, less the drift that its receiver had at the time."""

    device_id: str
    revoked: bool
    reference: bool
    context: Context
    fingerprints: Fingerprints
    times_s: Floats  # when each burst was captured
    enrolment_id: str
    forced: bool
    retired: float | None  # when its radio was replaced


class Member(NamedTuple):
    templates: list[Template]
    revoked: bool
    reference: bool
    retired: list[Template]  # of the radios that it had before


class Standing(TypedDict):
    """What an enrolment's answer says of its device."""

    state: State
    pending_reason: str | None
    bursts_total: int


def state_of(revoked: bool, templates: Iterable[Template]) -> State:
    if revoked:
        return "revoked"
    return "pending" if all(template.pending for template in templates) else "active"


def standing(member: Member | None, context: Context) -> Standing:
    """context: that of the enrolment, whose template is the one to explain."""
    templates = member.templates if member else []
    state = state_of(bool(member and member.revoked), templates)
    explained = [one for one in templates if one.context == context] or (templates if state == "pending" else [])
    return {
        "state": state,
        "pending_reason": explained[0].pending_reason if explained else None,
        "bursts_total": sum(template.bursts for template in templates),
    }


def gallery_of(
    model: Model,
    members: Mapping[str, Member],
    receiver_offsets: Mapping[str, float],
    stranger_accept_rate: float,
    earlier: Gallery | None = None,
    relearn: bool = True,
) -> Gallery:
    return Gallery(
        model.calibration,
        [template for member in members.values() for template in member.templates + member.retired],
        revoked={name for name, member in members.items() if member.revoked},
        references={name for name, member in members.items() if member.reference},
        receiver_offsets=receiver_offsets,
        stranger_accept_rate=stranger_accept_rate,
        earlier=earlier,
        relearn=relearn,
    )


def members_of(model: Model, enrolments: Iterable[StoredEnrolment]) -> dict[str, Member]:
    """A device at a time, since a whole fleet's fingerprints take several times the memory of its templates."""
    finder, members = cache(partial(copy_finder, model)), dict[str, Member]()
    for device_id, own in groupby(enrolments, attrgetter("device_id")):
        groups: dict[tuple[Context, float | None], list[StoredEnrolment]] = defaultdict(list)
        for enrolment in own:
            if len(enrolment.fingerprints):
                groups[enrolment.context, enrolment.retired].append(enrolment)
        for (context, _), group in groups.items():
            template = _template(model, group, finder(context.setting))
            member = members.setdefault(device_id, Member([], group[0].revoked, group[0].reference, []))
            (member.retired if template.retired else member.templates).append(template)
    return members


def _template(model: Model, group: list[StoredEnrolment], copies: CopyFinder) -> Template:
    prints, times_s = (
        Fingerprints.join(one.fingerprints for one in group),
        np.concatenate([one.times_s for one in group]),
    )
    distinct, first = copies.distinct(prints, REMEMBERED_BURSTS), group[0]
    kept = Dated(prints[distinct], times_s[distinct])
    return model.template(first.device_id, first.context, [kept], retired=first.retired is not None)
