"""What one count is worth."""

from onnorm.units import ACCEL, GYRO, per_count, unit

__all__ = ["ACCEL", "GYRO", "per_count", "unit"]
