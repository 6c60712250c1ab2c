"""What is really in a git checkout: snapshots of it, what changed between two, and putting that back."""
