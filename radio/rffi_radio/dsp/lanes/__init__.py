"""Sixteen numbers at once in compiled loops: explicit SIMD, where the compiler's own vectorising falls short.

A value is 16 lanes of real or of complex numbers in single precision. It takes `+`, `-`, `*`, division by real numbers,
`.real` and `.imag`, and a plain number stands for itself in every lane. LLVM lowers it to whatever the processor has.

    for n in range(0, len(samples), LANES):
        give(out, n, take(samples, n) * conj(take(ideal, n)))
"""

from rffi_radio.dsp.lanes.arithmetic import (
    LANES,
    Lanes,
    add_product,
    complex_of,
    conj,
    counting,
    first_lanes,
    greater,
    larger,
    power,
    rounded,
    running_total,
    spread,
    total,
)
from rffi_radio.dsp.lanes.memory import (
    across_lanes,
    give,
    interleaved,
    load,
    neighbour_sums,
    new_rows,
    store,
    take,
    take_doubled,
    take_unchecked,
)

__all__ = [
    "LANES",
    "Lanes",
    "across_lanes",
    "add_product",
    "complex_of",
    "conj",
    "counting",
    "first_lanes",
    "give",
    "greater",
    "interleaved",
    "larger",
    "load",
    "neighbour_sums",
    "new_rows",
    "power",
    "rounded",
    "running_total",
    "spread",
    "store",
    "take",
    "take_doubled",
    "take_unchecked",
    "total",
]
