"""How far a LoRa frame goes."""

from rffi_radio.protocols.lora.chirps import SYMBOLS
from rffi_radio.protocols.lora.demodulation import Demodulator, Track
from rffi_radio.protocols.lora.frames import decode, follow
from rffi_radio.protocols.lora.sweeps import DOWN
from rffi_radio.protocols.lora.trust import clear_symbols
from rffi_radio.protocols.window import Window
from rffi_radio.settings import RadioSettings

# Past 96 symbols, which hold 51 bytes at SF7, the noise at 10 dB is no more than a radio's change between days.
MOST_SYMBOLS = 96
_AT_ONCE = 16


def fitted_chips(settings: RadioSettings) -> int:
    """One more symbol holds the down-chirps' quarter, and what a slow clock adds."""
    return (SYMBOLS + MOST_SYMBOLS + 1) << settings.spreading_factor


def read_on(symbols: Demodulator, measured: int) -> Track:
    """With no header to give the length, or not all of the frame, go on for as long as there are symbols."""
    track = symbols.track()
    while (count := clear_symbols(track, measured)) == len(track) - measured < MOST_SYMBOLS:
        if not len(symbols.read(symbols.room(min(_AT_ONCE, MOST_SYMBOLS - count)))):
            break
        track = symbols.track()
    return track


def frame_stop(window: Window, start: float, cfo_hz: float) -> float:
    """The end of a frame that passes its check, or else of the symbols that stand out from the noise."""
    settings = window.settings
    symbols = follow(window, start, cfo_hz)
    frame, track = decode(symbols), symbols.track()
    if frame and frame.checked:
        return symbols.sample_after(0)
    if len(track) < SYMBOLS or not (settings.segment == "header" or DOWN in track["value"]):
        return start
    if not frame:
        track = read_on(symbols, SYMBOLS)
    return symbols.sample_after(SYMBOLS + clear_symbols(track, SYMBOLS) - len(track))
