"""What turns a config into kernel calls, and runs them as frames come."""
