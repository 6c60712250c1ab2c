"""`make bench`. Every figure in docs/performance.md comes from here, with its baseline from the same run."""
