"""Benchmarks. Each says where it ran."""
