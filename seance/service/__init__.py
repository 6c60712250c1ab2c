"""The service, and the commands that follow agents as it does."""
