"""News to people: what is worth telling, and the ways to tell it."""
