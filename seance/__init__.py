"""Status, alerts and digests from the logs that AI coding agents already write."""

__version__ = "0.2.0"
