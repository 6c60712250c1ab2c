"""Keeping the store current: the scan of a log, its workers, and following logs as they are written."""
