"""Answering a waiting agent in its pane. `reading` says what it asks, and `giving` is the one way to type there."""
