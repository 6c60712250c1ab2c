"""The comments that some clients allow in their JSON settings."""

import re

STRING_OR_COMMENT = re.compile(r'"(?:\\.|[^"\\])*"|(//[^\r\n]*|/\*.*?\*/)', re.DOTALL)


def without_comments(text: str) -> str:
    """Comments become spaces, so that offsets and line numbers hold for the text too."""
    return STRING_OR_COMMENT.sub(lambda found: re.sub(r"[^\r\n]", " ", found[1]) if found[1] else found[0], text)
