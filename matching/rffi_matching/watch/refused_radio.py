"""The test for a revoked or replaced radio that still sends."""

from rffi_matching.watch.receptions import Judge, Mask, Receptions

# One packet must show the hardware better than an accept asks, since every stranger and weak frame gets a try.
BAR, FEW_ALLOWANCE = 1.5, 2.0


def weigh_refused(judge: Judge, heard: Receptions, refused: Mask) -> tuple[bool, Mask]:
    """Whether the packets that were refused as `revoked` are that radio's; and which of them seem to be."""
    revoked = judge.device_id in judge.gallery.revoked
    packets = refused & ((heard.packet_scores() > 0) | (not revoked))
    if not packets.any():
        return False, packets
    (current,), (retired,) = (judge.together(heard, [packets], retired=old) for old in (False, True))
    evidence = max(current, retired) if revoked else retired - max(0.0, current)
    return bool(evidence - FEW_ALLOWANCE / packets.sum() > BAR), packets
