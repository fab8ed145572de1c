"""InvenSense's MPU6050, MPU6500 and MPU9250."""
