"""The terminals that agents run in."""
