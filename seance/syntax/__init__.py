"""Syntax that both the clients and the rules read: patches and JavaScript."""
