"""The agents that are running: their processes, which log each writes, and the table that keeps that true."""
