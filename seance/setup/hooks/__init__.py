"""Putting the guard's hooks in the clients' files, and taking them out."""
