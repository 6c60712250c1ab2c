"""Where words end, in the scripts that SQLite's tokenizer would take for one long word."""

import re

BOUNDARY = "\N{ZERO WIDTH SPACE}"  # Stored text has been cleaned of these, so they can be taken out again.
# These are Thai and Lao, Japanese and Chinese, Korean, and then emoji and the rarer Chinese characters.
_UNSPACED = "[\u0e00-\u0eff\u3040-\u9fff\uf900-\ufaff\uff66-\uff9f\uac00-\ud7af\U0001f000-\U0003ffff]"


def split_words(text: str) -> str:
    """Each such character becomes a word, so that a run of them is found as a phrase wherever it stands."""
    return text if text.isascii() else re.sub(_UNSPACED, rf"{BOUNDARY}\g<0>{BOUNDARY}", text)
