"""`make bench`. Every figure in docs/reference/figures.md comes from here, with its baseline from the same run."""
