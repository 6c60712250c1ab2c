"""Finding logs and reading them, and the one `Session` that says what their events mean."""
