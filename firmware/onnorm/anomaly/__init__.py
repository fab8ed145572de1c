"""The `anomaly` and `limits` settings: a machine's states, a score for each row, and an alarm."""
