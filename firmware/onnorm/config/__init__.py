"""Settings: their checks, presets and fingerprint."""
