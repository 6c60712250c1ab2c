"""One agent catching up on another: choosing a session, digesting it, and remembering how far it was read.

The JSON's names are those of the session-observer skill, so that what was written for it keeps working.
"""
