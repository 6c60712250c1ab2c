"""Watching folders, reading whole new lines, and knowing a file again. Nothing here knows any log's format."""
