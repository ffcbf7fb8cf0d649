"""Whether an address's enrolled radio still sends beside another: which parts spoofing from a changed radio."""

import numpy as np

from rffi_matching.watch.other_radio import far_packets
from rffi_matching.watch.receptions import Judge, Mask, Receptions
from rffi_matching.watch.schedule import beyond_schedule

# By chance a few of a look-alike's packets score well, and so does their mean. So those that may be the owner's must
# score CLEARLY_OWN together. Less will do if they are a fair share of all, and less still if a schedule shows that
# there are two senders; but not if it shows one.
CLEARLY_OWN, PROBABLY_OWN, LIKELIER_OWN, FAIR_SHARE = 3.5, 1.8, 0.5, 0.3
# The owner is missing once it has let this many of its usual intervals pass, and at least this long.
MISSED_INTERVALS, LEAST_ABSENCE_S = 1.5, 1800.0


def owner_is_heard(judge: Judge, heard: Receptions, others: Mask) -> bool:
    """Whether the owner has sent during the later half of the other radio's packets, or since."""
    since = np.arange(len(others)) > _middle(others)
    fits = since & ~others & (heard.packet_scores() > 0) & ~far_packets(heard)
    if not fits.any():
        return False
    share, beyond = float(fits[since].mean()), beyond_schedule(heard, int(others.argmax()), len(others) - 1)
    least = PROBABLY_OWN if beyond is None else LIKELIER_OWN if beyond > others.sum() / 2 else CLEARLY_OWN
    return bool(judge.together(heard, [fits], [1 - share])[0] > (least if share >= FAIR_SHARE else CLEARLY_OWN))


def owner_is_overdue(heard: Receptions, others: Mask) -> bool:
    """Whether the other radio has gone on past the time at which the owner would have sent."""
    times_s, scores = heard.times_s, heard.packet_scores()
    own = times_s[(np.arange(len(others)) < _middle(others)) & ~others & (scores > 0)]
    if not len(own):
        return True
    usual_s = float(np.median(np.diff(own))) if len(own) > 1 else 0.0
    return bool(times_s[others][-1] - own[-1] >= max(LEAST_ABSENCE_S, MISSED_INTERVALS * usual_s))


def _middle(packets: Mask) -> int:
    """The first of them may be the owner's own, which scored badly by chance."""
    numbers = np.flatnonzero(packets)
    return int(numbers[len(numbers) // 2])
