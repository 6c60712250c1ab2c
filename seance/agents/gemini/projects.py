"""Which project a chat belongs to. No record names the folder: a chat holds only a hash of it."""

import os
import re
from hashlib import sha256
from itertools import islice

from seance.agents.sources.document import Document

# A space may be inside a path or between two, so the matches overlap.
_ABSOLUTE_PATH = re.compile(r"(?<![\w.~/])(?=(/[^\"'\\\n:;&|<>]{1,300}))")
_END_OF_FOLDER = re.compile(r"[/ ,)`]|\.?$")
_TEXT_SEARCHED, _PATHS_TRIED = 1024 * 1024, 500


def project_hash(folder: str) -> str:
    return sha256(folder.encode(errors="replace")).hexdigest()


def short_name(folder: str) -> str:
    """The client adds a number to this if another project has it already."""
    return re.sub(r"[^a-z0-9]+", "-", os.path.basename(folder).lower()).strip("-") or "project"


def project_of(chat: str) -> str:
    """The folder that a marker names, or else one that the chat or the client's lists mention. It may be empty."""
    folder = chat.rpartition("/chats/")[0]
    if marker := os.fsdecode(Document(f"{folder}/.project_root").read(4096)).strip():
        return marker
    paths = (chat, *(f"{folder}/../../{name}" for name in ("projects.json", "trustedFolders.json")))
    contents = (Document(path).read(_TEXT_SEARCHED).decode(errors="replace") for path in paths)
    return next(filter(None, (project_in(chat, content) for content in contents)), "")


def project_in(chat: str, content: str) -> str:
    """Older versions name the chats' folder by the hash, which proves which of the paths in a text is the project."""
    if len(wanted := os.path.basename(chat.rpartition("/chats/")[0])) != len(project_hash("")):
        return ""
    paths = (found[1] for found in islice(_ABSOLUTE_PATH.finditer(content, 0, _TEXT_SEARCHED), _PATHS_TRIED))
    folders = (path[: end.start()] for path in paths for end in _END_OF_FOLDER.finditer(path))
    return next((folder for folder in folders if project_hash(folder) == wanted), "")
