"""Editing a file of the user's, so that all but our own part stays as it was."""
