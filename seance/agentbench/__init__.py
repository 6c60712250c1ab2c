"""What carries over from AgentBench: trajectories, and comparing them."""
