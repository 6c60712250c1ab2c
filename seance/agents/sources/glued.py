"""A line that holds several records. A client leaves one when it is killed in mid-write, or writes twice at once."""

import re
from collections.abc import Iterator

# Where a record is glued to one that was cut inside a string, its first quote seems to close that string. No JSON has a
# word right after a string, so such a string is taken only as far as the brace.
_STRING = rb'"(?:[^"\\{]++|\\[^{]|\\|\{(?!"[\w$]))*+"?'
_TOKEN = re.compile(_STRING + rb'|[][{}:,]|[^][{}:,"\s]++')


def glued_pieces(line: bytes) -> Iterator[bytes]:
    """The line, split before each brace that cannot belong to what precedes it. Any piece may be cut off.

    A record that was glued on just where a value was due looks like that value. It stays part of the cut-off piece,
    unless it repeats that piece, as a client's second try does.
    """
    line = line.lstrip(b"\0 ")
    start, brackets, is_value_due = 0, bytearray(), True
    for token in _TOKEN.finditer(line) if line.startswith(b"{") else ():
        mark = line[at := token.start()]
        if mark == ord("{") and (not is_value_due or (at > start and line.startswith(memoryview(line)[start:at], at))):
            yield line[start:at].rstrip(b"\0")
            start, brackets = at, bytearray()
        if mark in b"[{":
            brackets.append(mark)
        elif mark in b"]}":
            del brackets[-1:]
        is_value_due = mark in b":[" or (mark == ord(",") and not brackets.endswith(b"{"))
    yield line[start:]
