"""How large an edit is, and whether it could change what the tests find."""

import os
import re
from collections import Counter

from seance.agents.known_clients import OWN_FOLDERS, PROJECT_FOLDERS
from seance.events import DELETE_FILE, MOVE_FILE, STR_REPLACE, ChangeKind, Step
from seance.paths import is_temporary, is_under
from seance.shell.regenerable import REGENERABLE

_HASH, _SLASHES = re.compile(r"#(?!!)"), re.compile(r"//(?!go:|\s*@ts-)")
# extension -> how a line that is only a comment starts
_CODE = {
    **dict.fromkeys(("py", "pyi", "pyx", "rb", "rake", "sh", "bash", "zsh", "pl", "ex", "exs", "r"), _HASH),
    **dict.fromkeys(("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "go", "rs"), _SLASHES),
    **dict.fromkeys(("java", "kt", "kts", "scala", "groovy", "gradle", "cs", "swift", "dart", "php", "zig"), _SLASHES),
    **dict.fromkeys(("c", "h", "cc", "cpp", "hpp"), _SLASHES),
    **dict.fromkeys(("sql", "lua", "hs"), re.compile("--")),
}
_SETTINGS = dict.fromkeys(("toml", "yaml", "yml", "cfg", "ini"), _HASH)
_DATA = frozenset({"json", "xml", "html", "css", "scss", "txt", *_SETTINGS})
_PROSE = frozenset({"md", "mdx", "mdc", "markdown", "rst", "adoc"})
_INDENTED = ("py", "pyi", "pyx", "yaml", "yml")
_NO_TEST_READS = re.compile(
    r"(?:^|/)(?:docs?/.*\.(?:txt|html|css|png|svg|json)|\.github/.*|\.(?:vscode|idea|changeset)/.*|\.\w*ignore"
    rf"|(?:{'|'.join(map(re.escape, PROJECT_FOLDERS))})/(?!worktrees/).*|\.gitattributes|\.env\.example"
    r"|(?:README|LICEN[CS]E|CHANGE(?:LOG|S)|NOTICE|AUTHORS|CODEOWNERS|TODO|NOTES)(?:\.txt)?)$"
)
_FIXTURE = re.compile(r"(?:^|/)(?:testdata|fixtures|golden|__snapshots__)/")
_NEEDS_NO_CHECK = re.compile(
    r"\.(?:png|jpe?g|gif|webp|ico|svg|pdf|drawio|excalidraw)$|(?:^|/)docs?/.*\.ya?ml$"
    r"|^\.[\w-]+/(?:[\w-]+/)?[\w-]+(?:\.jsonl?)?$"  # a tool's own state
)
_BY_PRODUCT = re.compile(
    r"\.(?:out|err|bak|pid|patch|diff|png|(?:db|sqlite3?)(?:-\w+)?)$|~$"
    r"|(?:out|output|log|results?)\.txt$|(?:^|/)(?:junit|coverage)\.(?:xml|json)$"
)
_CLIENTS_NOTES = re.compile(
    rf"/(?:{'|'.join(map(re.escape, OWN_FOLDERS))})/(?:projects/[^/]+/)?"
    r"(?:plans|memory|memories|todos|tmp|session-state)/|/\.gemini/antigravity[\w-]*/brain/"
)
_TRAILING_MARKS = {_HASH: " # ", _SLASHES: " // "}
# An edit may begin or end inside a block comment. Anywhere else, a line that starts with `*` is a multiplication.
_BLOCK_COMMENT = re.compile(r"(?m)^[ \t]*+/\*(?s:.*?)(?:\*/|\Z)|\A(?>\s*+\*(?:[ /].*)?$)++")
_DOCSTRING = re.compile(r'(?m)(?:(?<=:\n)|\A)[ \t]*+"""(?s:(?>(?!>>>|""").)*+)"""$')  # A doctest is code.
_MOST_PAIRS_COMPARED = 250_000


def is_scratch(path: str, project: str) -> bool:
    """A client's own plans and memory are no part of the work either."""
    is_elsewhere = (is_temporary(path) or path.startswith("/dev/")) and not is_under(path, project)
    return is_elsewhere or "/.git/" in path or _CLIENTS_NOTES.search(path) is not None


def kind_of(edit: Step) -> ChangeKind:
    """A write counts as a modification unless the log shows that the file is new."""
    if edit.tool in (DELETE_FILE, MOVE_FILE):
        return "deleted" if edit.tool == DELETE_FILE else "renamed"
    return "added" if edit.existed is False else "modified"


def is_source(path: str, or_data: bool) -> bool:
    extension = _extension(path)
    return extension in _CODE or extension in _PROSE or (or_data and extension in _DATA)


def is_code(path: str) -> bool:
    """False for a document, and for any other file that no check reads."""
    is_document = _extension(path) in _PROSE or _NO_TEST_READS.search(path[-1000:])
    return not is_document or _FIXTURE.search(path) is not None


def needs_check(relative_path: str) -> bool:
    """False for a picture or a tool's state. Changing one makes a run stale, but asks for no run."""
    return not _NEEDS_NO_CHECK.search(relative_path[-1000:])


def is_by_product(relative_path: str) -> bool:
    """Whether a build or a run may have left it. Deep in a project, a folder called `build` may well hold source."""
    parts = relative_path.split("/")
    telling = (parts[0], parts[-1]) if is_source(relative_path, or_data=True) else parts
    return any(map(REGENERABLE.fullmatch, telling)) or _BY_PRODUCT.search(relative_path) is not None


def changes_behaviour(edit: Step) -> bool:
    """False for an edit of documents, comments or layout alone."""
    extension = _extension(edit.path)
    if not is_code(edit.path):
        return False
    if edit.old is None and not (edit.tool == STR_REPLACE and edit.new):
        return True
    return edit.old == edit.new == "" or _code_in(edit.old or "", extension) != _code_in(edit.new, extension)


def _code_in(text: str, extension: str) -> str:
    if not (comment := _CODE.get(extension) or _SETTINGS.get(extension)):
        return text
    if blocks := _DOCSTRING if extension == "py" else _BLOCK_COMMENT if comment is _SLASHES else None:
        text = blocks.sub("", text)
    code = [line.rstrip() for line in text.splitlines() if line.strip() and not comment.match(line.lstrip())]
    mark = _TRAILING_MARKS.get(comment, "")
    bare = [_without_trailing_comment(line, mark) if mark in line else line for line in code] if mark else code
    return "\n".join(bare) if extension in _INDENTED else "".join(map(str.strip, bare))


def _without_trailing_comment(line: str, mark: str) -> str:
    """A quote after the mark shows that the mark may be inside a string."""
    code, _, comment = line.rpartition(mark)
    return line if any(quote in comment for quote in "'\"`") else code.rstrip()


def lines_changed(edit: Step) -> tuple[int, int]:
    """Lines added and removed, as far as the log holds them."""
    old, new = (edit.old or "").splitlines(), edit.new.splitlines()
    shared = set(old).intersection(new)
    old_shared, new_shared = ([line for line in side if line in shared] for side in (old, new))
    if old_shared == new_shared:
        kept = len(old_shared)
    elif len(old_shared) * len(new_shared) <= _MOST_PAIRS_COMPARED:
        kept = _longest_common(old_shared, new_shared)
    else:  # Comparing these would take too long, so a line that only moved counts as kept.
        kept = (Counter(old_shared) & Counter(new_shared)).total()
    return len(new) - kept, len(old) - kept


def _longest_common(old: list[str], new: list[str]) -> int:
    from difflib import SequenceMatcher  # Few edits need it, and a pane's monitor has little memory to spare.

    return sum(block.size for block in SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks())


def _extension(path: str) -> str:
    return os.path.splitext(path)[1][1:].lower()
