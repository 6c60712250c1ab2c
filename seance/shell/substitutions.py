"""What a sed or perl one-liner takes out of a file and puts in, as far as the script itself shows."""

import re

_PART = r"((?>(?:(?!\{0})[^\\\n]|\\.){{0,2000}}))"
_COMMAND = re.compile(
    rf"(?<![A-Za-z])s([/|#@,!:~%]){_PART.format(1)}\1{_PART.format(1)}\1"  # s/old/new/
    r"|/((?>(?:[^/\\\n]|\\.){1,2000}))/(?:,[^;\n]{1,200}?)?"  # an /address/, and then
    r"[ \t]{0,4}(?:d\b|([aic])\\?[ \n]?([^\n]*+))"  # delete it, or add text
    r"|(?:^|;)[ \t]{0,4}[\d$]{1,9}[ai]\\?[ \n]?([^\n]*+)"  # add text at a line number
    r"|\bunless /((?>(?:[^/\\\n]|\\.){1,2000}))/",  # perl -ne 'print unless /.../'
    re.MULTILINE | re.DOTALL,
)
_REGEX_SYNTAX = re.compile(r"\[\[:space:\]\][*+]?|\\s[*+]?|\^|\$$|\\b|\\[QE]|(?<= )[*+]")
_INDENT_GROUP = re.compile(r"^\^?\\?\((?: |\\[st]|\[[^()]{1,12}\])\\?[*+]\\?\)")
_BACK_REFERENCE = re.compile(r"(?<![\\&])&(?!&)|\\[1-9]|\$[1-9&]")


def script_effect(script: str) -> tuple[str, str]:
    """Return the text removed and the text added. A pattern is read as the text that it matches."""
    old, new = [], []
    for match in _COMMAND.finditer(script):
        _, pattern, replacement, address, verb, added, numbered, unless = match.groups()
        if pattern is not None:
            before = _as_text(pattern)
            if not before.strip() and (
                scope := re.search(r"/([^/\n]{1,200})/ ?$", script[max(0, match.start() - 210) : match.start()])
            ):
                before, replacement = _as_text(scope[1]), replacement + "&"  # /assert/s/^/# /
            old.append(before)
            if _INDENT_GROUP.match(pattern):
                replacement = re.sub(r"[\\$]1", "", replacement)
            first, *rest = _BACK_REFERENCE.split(replacement, maxsplit=1)
            new.append(before.join(map(_unescape, (first, *rest))))
        else:
            old += [_as_text(address or unless)] if (address or unless) and verb in (None, "c") else []
            new += [_unescape(added or numbered)] if added or numbered else []
    return "\n".join(old), "\n".join(new)


def _as_text(pattern: str) -> str:
    text = _REGEX_SYNTAX.sub("", _INDENT_GROUP.sub("", pattern)).removeprefix(".*")
    if whole := re.fullmatch(r"\\?\((.*?)\\?\)", text):
        text = whole[1]
    text = _unescape(text).replace(".*", " anything ")
    # A bare word such as /expect/ stands for the calls that it matches.
    return f"{text}(anything)" if text.strip().replace(".", "").isidentifier() else text


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: {"n": "\n", "t": "\t"}.get(match[1], match[1]), text, flags=re.DOTALL)
