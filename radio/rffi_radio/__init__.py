"""Radio settings, sample formats, the Wi-Fi and LoRa front ends, and the simulator."""
