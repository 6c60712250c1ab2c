"""What carries over from AgentBench: trajectories, comparing them, and the answer of its web route."""
