"""Bursts to fingerprints, given a bundle's networks. Training does this too, before there is a bundle."""

from typing import NamedTuple

import numpy as np

from rffi_inference.sessions import Run
from rffi_matching.fingerprints import Fingerprints, Floats
from rffi_radio.bursts import Bursts
from rffi_radio.protocols.fits import Layout


class Fingerprinter(NamedTuple):
    """Each part of a frame gives its network's embedding, and then the front end's measurements."""

    embedding_size: int
    embed: Run
    embed_frame: Run | None = None
    frame_layout: Layout | None = None

    def __call__(self, bursts: Bursts, carrier_hz: float | Floats) -> Fingerprints:
        """carrier_hz: for all bursts or for each; 0 where it is unknown."""
        size, split = self.embedding_size, self.embedding_size + bursts.measurements.shape[1]
        total = split + (size + 2 * self.frame_layout.values if self.frame_layout else 0)
        prints = Fingerprints.unknown(total, bursts.cfo_hz, carrier_hz, bursts.snr_db)
        values, errors, outputs = prints.values, prints.errors, self.embed(bursts.features)
        values[:, :size], values[:, size:split], errors[:, size:split] = (
            outputs[:, :size],
            bursts.measurements,
            bursts.errors,
        )
        # The papers' networks do not say how sure they are, so their errors are taken to follow the noise.
        errors[:, :size] = outputs[:, size:] if outputs.shape[1] > size else np.sqrt(prints.noise_power)[:, None]
        if self.embed_frame and self.frame_layout and (framed := bursts.framed).any():
            frames = bursts.frames[framed]
            outputs, (measurements, their_errors) = self.embed_frame(frames), self.frame_layout.measurements(frames)
            values[framed, split:] = np.concatenate([outputs[:, :size], measurements], axis=1)
            errors[framed, split:] = np.concatenate([outputs[:, size:], their_errors], axis=1)
        return prints


MEASUREMENTS_ALONE = Fingerprinter(0, lambda features: features[:, 0, :0])
