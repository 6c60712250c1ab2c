"""The process behind a wrapper: it finds its agent's log, follows it, and keeps the pill true until the agent ends."""
