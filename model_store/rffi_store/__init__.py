"""Model bundles, their runtime, and the one pipeline from samples to verdicts."""

import os

# ONNX Runtime reads this when it is imported, and reports usage to its maker unless it is set.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
