"""What real receivers and wrong settings do to packets, and what the product makes of it."""
