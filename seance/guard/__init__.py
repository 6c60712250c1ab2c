"""The guard: a client's hook asks it about each call before the call runs. Every hook loads this file."""

# The guard objects to this harmless command and stores nothing, so that `doctor` can tell a hook that works.
PROBE = ": seance-monitor tests its guard"
FAILED = b"!"  # An answer that begins with this is no verdict, and the rest of its line is the cause.
