"""Wi-Fi: the 802.11 OFDM frames of one 20 MHz channel."""

from rffi_radio.protocols.descriptor import Descriptor

BANDWIDTH_HZ = 20e6
_RATES_KHZ = (20_000, 23_040, 25_000, 30_000, 30_720, 32_000, 40_000, 46_080, 50_000, 56_000, 61_440, 80_000, 100_000)

WIFI = Descriptor(
    name="wifi",
    label="Wi-Fi",
    example_device="camera",
    bandwidth_hz=lambda settings: BANDWIDTH_HZ,
    preamble_chips=lambda settings: 320,  # 16 microseconds
    usual_sample_rates_hz=tuple(1e3 * rate for rate in _RATES_KHZ),
    implementation_path="rffi_radio.protocols.wifi.implementation:IMPLEMENTATION",
    simulation_path="rffi_radio.simulator.wifi:WifiSimulation",
)
