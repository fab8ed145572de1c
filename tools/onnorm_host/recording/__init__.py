"""Recordings: onnorm's own RAW.csv, and the tables that other programs write."""
