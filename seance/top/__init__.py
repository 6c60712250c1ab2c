"""`top`: the live screen."""
