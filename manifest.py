"""For freezing onnorm into MicroPython firmware: `include` this file in the board's manifest."""

# ruff: noqa: F821
metadata(description="Causal normalization and window features", version="0.2.0")
package("onnorm", base_path="firmware")
