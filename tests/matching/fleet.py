"""Fingerprints drawn from the matcher's own model, with known covariances."""

import numpy as np

from rffi_matching.calibration import Calibration, Variation
from rffi_matching.fingerprints import assemble
from rffi_matching.gallery import Gallery
from rffi_matching.templates import Context, build_template

SIZE, CARRIER_HZ = 10, 1e9
DEVICE, DAY, PACKET, NOISE = 1.0, 0.08, 0.05, 2.0  # standard deviations
HERE, THERE = Context("here", "preamble at 1 kHz"), Context("there", "preamble at 1 kHz")
VARIATION = Variation(
    **{
        name: np.eye(SIZE) * spread**2
        for name, spread in (("device", DEVICE), ("day", DAY), ("packet", PACKET), ("noise", NOISE))
    },
    carrier_hz=CARRIER_HZ,
    offset_packet_ppm2=1e-5,
    offset_noise_ppm2=1e-4,
)
CALIBRATION = Calibration(families={"preamble": VARIATION})


def bursts(device, day=0, count=30, snr_db=25, ppm=None, carrier_hz=CARRIER_HZ, shift=0.0):
    """A device's offset is 3 ppm times its number, unless given."""
    own, today = np.random.default_rng(device), np.random.default_rng([device, day, count])
    snr_db = np.broadcast_to(snr_db, count)
    scatter = np.sqrt(PACKET**2 + NOISE**2 * 10 ** (-snr_db / 10))[:, None]
    shape = DEVICE * own.standard_normal(SIZE) + DAY * np.random.default_rng([device, day]).standard_normal(SIZE)
    shape = shape + scatter * today.standard_normal((count, SIZE)) + shift
    offsets = (3.0 * (device % 20) if ppm is None else ppm) + 0.003 * today.standard_normal(count)
    return assemble(shape, offsets * carrier_hz / 1e6, carrier_hz, snr_db)


def template(device, context=HERE, **options):
    return build_template(f"d{device}", context, [bursts(device, **options)], [0])


def gallery(devices=10, extra=(), **options):
    return Gallery(CALIBRATION, [*map(template, range(devices)), *extra], **options)


def named(matches):
    return {match.device_id for match in matches}


def reasons(matches):
    return {match.reason for match in matches}
