"""Telling a generated string from one that a person made of words and numbers."""

import re
from functools import cache
from itertools import pairwise

# Each letter, and those that commonly follow it. These pairs make up 96% of those in code and prose, but only 40% of
# those in random letters.
_FOLLOWERS = (
    "a:bcdfgiklmnprstuvwxy b:aeijlorsuy c:acehiklorstu d:adegilorsu e:abcdefgilmnopqrstvwxy f:aefilorstuy g:aehilnorsu "
    "h:aeiorst i:abcdefglmnoprstvxz j:aeos k:aeis l:adefilostuy m:abeimopsu n:acdefgiklnopstuvy o:abcdfgiklmnoprstuvwx "
    "p:aehiloprstuy q:u r:acdefgiklmnoprstuvy s:acehiklopstuy t:acdehilmoprstuwy u:abcdefgilmnprst v:aeio w:aehinors "
    "x:ceipt y:mnpst z:e"
)
FEWEST_ROUGH_PAIRS = 3


@cache
def smooth_pairs() -> frozenset[tuple[str, str]]:
    """The neighbours that occur inside a word or a number."""
    letters = [(entry[0], follower) for entry in _FOLLOWERS.split() for follower in entry[2:]]
    cased = (pair for a, b in letters for pair in ((a, b), (a.upper(), b), (a.upper(), b.upper())))
    return frozenset((*cased, *((a, b) for a in "0123456789" for b in "0123456789")))


def looks_random(value: str, share: float = 0.3) -> bool:
    """Whether at least this share of its neighbouring letters and digits would not be neighbours in a word.

    The share is about 0.8 in base64, 0.6 in letters of one case and 0.5 in hexadecimal, but under 0.2 in a name.
    """
    if re.fullmatch(r"(?=.*\d)(?=.*[a-f])[\da-f]{16,}", value[:200]):  # By chance, its digits may run together.
        return len(set(value[:200])) >= 6
    # A capital that begins a word is a break between words, as an underscore is.
    runs = re.findall(r"[A-Za-z0-9]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]{2})", " ", value[:200]))
    pairs = [pair for run in runs for pair in pairwise(run)]
    rough = len(pairs) - sum(map(smooth_pairs().__contains__, pairs))
    return rough >= max(FEWEST_ROUGH_PAIRS, share * len(pairs)) and len(set(value[:200])) >= 6
