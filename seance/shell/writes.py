"""The files that a program changes, going by its arguments."""

import os
import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from seance.events import DELETE_FILE, MOVE_FILE, WRITE_FILE, Step
from seance.shell.actions import Command, FileChange, Kind, resolve
from seance.shell.options import Options, powershell_value
from seance.shell.patches import read_patch, read_unified_diff
from seance.shell.screening import screen_in
from seance.shell.substitutions import script_effect

Writer = Callable[[Command], Iterator[FileChange]]
# One letter before the colon is a Windows drive if it is a capital or a backslash follows. Otherwise it is a host.
REMOTE_PATH = re.compile(r"(?![A-Z]:/|[A-Za-z]:\\)(?:[\w.+-]+@)?(\[[0-9a-f:]+\]|[\w.$-]+):")
INSTALL_AS_PROGRAM = r"(?i)(?<!npm )(?<!bun )(?<!pip )(?<!yarn )install"  # The word is mostly a subcommand.
_IN_PLACE = r"-[nErszupl0-9aw]{0,8}i|--in-place"
# program -> its options that name an output file
_OUTPUT_OPTIONS = {
    "curl": "-o --output",
    "wget": "-O --output-document",
    "openssl": "-out -keyout",
    "ssh-keygen": "-f",
    "age-keygen": "-o --output",
    "keytool": "-keystore",
    "sort": "-o --output",
    "gpg": "-o --output",
}
_READS_ONLY = {"ssh-keygen": ("-l", "-y", "-F", "-R", "-e"), "keytool": ("-list",)}
WRITERS: dict[str, Writer] = {}


def _writer(*programs: str, hint: str = "") -> Callable[[Writer], Writer]:
    def register(writer: Writer) -> Writer:
        screen_in(programs, hint)
        WRITERS.update(dict.fromkeys(programs, writer))
        return writer

    return register


def changes_by(command: Command) -> Iterator[FileChange]:
    if writer := WRITERS.get(command.name):
        for change in writer(command):
            named = change.path, change.destination, change.source
            path, destination, source = (name and resolve(name, command.cwd) for name in named)
            if change.path and change.path != "-":
                yield change._replace(path=path, destination=destination, source=source)


def step_changes(step: Step) -> Iterator[FileChange]:
    """The changes that a file step makes. Their paths are not yet resolved."""
    if step.tool == MOVE_FILE:
        yield from _moved(step.path, step.destination)
    else:
        kind = {WRITE_FILE: Kind.WRITE, DELETE_FILE: Kind.DELETE}.get(step.tool, Kind.EDIT)
        yield FileChange(kind, step.path, step.old, step.new, step.existed)


def restored_by(command: Command) -> list[str]:
    """The files and folders that git puts back as they were committed or staged."""
    options = Options(command.arguments, "-s --source")
    if command.name == "git reset" and options.has("--hard"):
        return [command.cwd]
    if command.name not in ("git checkout", "git restore") or options.has("--staged", "-S", "-p", "-b"):
        return []
    return [resolve(name, command.cwd) for name in options.operands]


def _moved(source: str, destination: str) -> Iterator[FileChange]:
    yield FileChange(Kind.MOVE, source, destination=destination)
    yield FileChange(Kind.WRITE, destination, renamed=True, source=source)


@_writer("tee", "sponge")
def _tee(command: Command) -> Iterator[FileChange]:
    options = Options(command.arguments)
    kind = Kind.APPEND if options.has("-a", "--append") else Kind.WRITE
    return (FileChange(kind, path, new=command.stdin or "") for path in options.operands)


@_writer("cp", "mv", "git mv", "ln", "rsync", "scp", "copy-item", "move-item")
@_writer("install", hint=INSTALL_AS_PROGRAM)
def _copy(command: Command) -> Iterator[FileChange]:
    valued = {"rsync": "-e --rsh --exclude --include --filter --exclude-from", "scp": "-i -P -o -F -J"}
    options = Options(command.arguments, valued.get(command.program, "-t --target-directory -m -o -g -S --mode"))
    folder = options.value("-t", "--target-directory") if command.program not in valued else ""
    *sources, target = [*options.operands, folder] if folder else options.operands or [""]
    is_dry = options.has("--dry-run") or (options.has("-n") and command.program in ("rsync", "git"))
    is_remote = REMOTE_PATH.match(target) and (command.program in valued or target[1:3] != ":/")
    if is_dry or is_remote or (command.program == "install" and options.has("-d")):
        return
    for source in sources:
        name, last = os.path.basename(source.rstrip("/")), os.path.basename(target)
        # The log does not say whether the target is a folder. One that lacks the source's extension probably is.
        seems_folder = last in ("", ".", "..") or ("." not in last and "." in name.lstrip(".")) or last == "tmp"
        path = os.path.join(target, name) if folder or len(sources) > 1 or seems_folder else target
        if "mv" in (command.program, command.verb) or command.program == "move-item":
            yield from _moved(source, path)
        else:
            yield FileChange(Kind.WRITE, path, source=source)


@_writer("rm", "git rm", "unlink", "shred", "trash", "remove-item", "del")
def _remove(command: Command) -> Iterator[FileChange]:
    options = Options(command.arguments)
    if not options.has("--cached", "--dry-run") and not (command.verb and options.has("-n")):
        yield from (FileChange(Kind.DELETE, path) for path in options.operands)


@_writer("sed", "gsed", "perl", "ruby", hint=rf"\s(?:{_IN_PLACE})")
def _in_place(command: Command) -> Iterator[FileChange]:
    # What follows -i in a cluster is a backup suffix. BSD sed takes the suffix as a word of its own.
    flags = [word for word in command.arguments if re.match(_IN_PLACE, word)]
    if not flags:
        return
    arguments = [word for word in command.arguments if word and word not in flags and word not in (".bak", ".orig")]
    script_options = "-e --expression" if command.program in ("sed", "gsed") else "-e --expression -E"
    options = Options(arguments, f"{script_options} -f --file")
    scripts, paths = options.values(*script_options.split()), options.operands
    if not scripts and not options.has("-f", "--file"):
        scripts, paths = paths[:1], paths[1:]
    old, new = script_effect("\n".join(scripts))
    yield from (FileChange(Kind.EDIT, path, old, new) for path in paths)


@_writer("awk", "gawk", hint="inplace")
@_writer("yq")
def _in_place_filter(command: Command) -> Iterator[FileChange]:
    by_option = command.program == "yq" and Options(command.arguments).has("-i", "--inplace")
    if by_option or "inplace" in command.arguments:
        yield FileChange(Kind.EDIT, command.arguments[-1])


@_writer("dd")
def _dd(command: Command) -> Iterator[FileChange]:
    return (FileChange(Kind.WRITE, word[3:]) for word in command.arguments if word.startswith("of="))


@_writer("truncate")
def _truncate(command: Command) -> Iterator[FileChange]:
    return (FileChange(Kind.WRITE, path) for path in Options(command.arguments, "-s --size -r").operands)


@_writer(*_OUTPUT_OPTIONS.keys() - {"sort"})
@_writer("sort", hint=r"-\w{0,8}o|--output")
def _output_option(command: Command) -> Iterator[FileChange]:
    names = _OUTPUT_OPTIONS[command.program]
    options = Options(command.arguments, f"{names} -H -d -N -C -t")
    if not any(flag in command.arguments or options.has(flag) for flag in _READS_ONLY.get(command.program, ())):
        yield from (FileChange(Kind.WRITE, path) for path in options.values(*names.split()))


@_writer("go", "cc", "gcc", "clang", "rustc", hint=r"\s-o")
def _compiler(command: Command) -> Iterator[FileChange]:
    return (FileChange(Kind.WRITE, path) for flag, path in pairwise(command.arguments) if flag == "-o")


@_writer("tar", "unzip")
def _archive(command: Command) -> Iterator[FileChange]:
    """Packing writes the archive, and unpacking writes into a folder."""
    arguments = list(command.arguments)
    if command.program == "tar" and arguments and not arguments[0].startswith("-"):
        arguments[0] = f"-{arguments[0]}"
    options = Options(arguments, "-f --file -C --directory -d --exclude")
    if command.program == "tar" and options.has("-c", "--create"):
        yield FileChange(Kind.WRITE, options.value("-f", "--file"))
    elif options.has("-x", "--extract", "-d") and not options.has("-O", "--to-stdout"):
        yield FileChange(Kind.WRITE, os.path.join(options.value("-C", "--directory", "-d"), "*"))


@_writer("apply_patch", "applypatch", "patch", "git apply")
def _patch(command: Command) -> Iterator[FileChange]:
    text = command.stdin or "".join(command.arguments[:1])
    if not {"--check", "--dry-run", "--stat", "--cached"}.intersection(command.arguments):
        read = read_patch if "*** Begin Patch" in text else read_unified_diff
        for step in read(text, Step("", "")):
            yield from step_changes(step)


@_writer("set-content", "add-content", "out-file")
def _set_content(command: Command) -> Iterator[FileChange]:
    appends = command.program == "add-content" or "-append" in map(str.lower, command.arguments)
    path = powershell_value(command.arguments, "-path", "-filepath", "-literalpath")
    rest = [word for word in command.arguments if word != path]
    text = command.stdin or powershell_value(rest, "-value")
    yield FileChange(Kind.APPEND if appends else Kind.WRITE, path, new=text)
