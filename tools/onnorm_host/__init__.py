"""The laptop side of onnorm: the `onnorm` command, recordings and training."""
