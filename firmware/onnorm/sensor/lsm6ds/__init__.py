"""ST's LSM6DS family."""
