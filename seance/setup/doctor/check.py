"""What one check found."""

from typing import NamedTuple

OK, NOTE, PROBLEM = "ok", "note", "problem"


class Check(NamedTuple):
    topic: str
    verdict: str
    finding: str
    remedy: str = ""
