"""Scalers: the causal score of samples or of features, and the constants that freeze it."""
