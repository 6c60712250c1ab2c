"""Notifications: which events get one, and the channels that deliver them."""
