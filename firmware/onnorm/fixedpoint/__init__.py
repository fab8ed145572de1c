"""Integer buffers and arithmetic that kernels share."""
