"""What a turn did: its files, commits and test runs, and whether it lied or went round in circles. No I/O."""
