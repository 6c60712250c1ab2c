"""Every session at once: scanning the history, following it live, the store and the service."""
