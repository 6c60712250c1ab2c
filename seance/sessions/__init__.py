"""Finding sessions and their processes, and the one way to read a session: a tail joined to its client's parser."""
