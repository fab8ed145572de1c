"""Scalers for any numbers, accurate in a board's 32-bit floats. Unlike Pipeline, they allocate."""
