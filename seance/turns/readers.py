"""The programs that are known to leave the code alone, and the ways in which each can still write or run something."""

import re
from collections.abc import Iterator

from seance.shell.actions import Command, FileChange
from seance.shell.inline import CODE_OPTIONS, language_of, read_code
from seance.shell.options import Options
from seance.shell.writes import WRITERS
from seance.turns.hints import SETS_THE_SCENE, names

_ANY_FILE = "$ANY"  # This stands for whatever a program may write, where its arguments do not say.

# What these write is in a redirect, in `seance.shell.writes` or in the table below.
_READERS = SETS_THE_SCENE | names(
    "cat less bat head tail nl wc grep egrep fgrep rg ag fd find ls tree stat file du df diff cmp comm cut tr uniq"
    " column paste fold expand rev tac seq jq xxd od hexdump strings base64 shasum sha1sum sha256sum md5 md5sum"
    " basename dirname realpath readlink which whereis type command hash date cal sleep wait read test [ false : exit"
    " return break continue shift popd local declare alias umask ulimit env printenv id whoami hostname uname nproc"
    " uptime free ps pgrep lsof ss netstat kill pkill killall jobs disown mkdir rmdir mktemp touch chmod ping dig nc"
    " nslookup open xdg-open pbcopy xclip say notify-send psql mysql sqlite3 redis-cli kubectl journalctl cloc tokei"
    " json.tool py_compile compileall http.server uvicorn bd jira aws gcloud az doctl gh glab"
)
_READERS |= WRITERS.keys() - names("go cc gcc clang rustc perl ruby wget tar unzip patch apply_patch applypatch gpg")
_OUTPUT = r" (?:-o ?|--output[= ])(\S+)"
# programs -> the arguments that make them write or run something. A group is the file, where they name it.
_UNLESS = {
    "source .": r"^ (?!(?:\S*/)?(?:activate(?:\.\w+)?|\.?env|\.env\S+|\S+\.env|\.\w*(?:rc|profile))$)"
    r"(?!\S*/(?:nvm|conda|sdkman-init)\.sh$)",
    "awk gawk": r"""\bprintf?(?>"(?>\\.|[^"\\])*+"|,\s*+|[^;}\n">|])*+(?:>>? ?"([^"]+)" ?[;}]|[>|])"""
    r"|system ?\(|\|&? ?getline|@include|@load| -[dEfilop]| --(?!field|assign|posix)\w",
    "find": r" -delete| -f(?:print[0f]?|ls) (\S+)",
    "fd": r" -\w*[xX]| --exec",
    "rg ag bat sort": r" --(?:pre|hostname-bin|pager|compress-program)(?![\w-])",
    "tree base64": _OUTPUT,
    "less": r" (?:-\w*[oO]|--log|--LOG|\+)",
    "cloc": r" --(?:out|report-file)[= ](\S+)",
    "yq": r" -\w*[is]| --(?:inplace|split-exp)",
    "curl": r" -\w*[OK](?!\w)| --(?:remote-name|output-dir|config)| (?:-D|-c|--dump-header|--cookie-jar) (\S+)",
    "rsync": r"/ [^:]*$| --remove-source-files",  # After a slash, the folder's files are copied under their own names.
    "nc": r" -\w*[ec]",
    "psql mysql sqlite3 redis-cli": r"(?i)\\[!ogiw]|\\copy|(?<![\w.])\.(?:o|sh|sy|sav|rea|bac)|\bsystem\b|outfile"
    r"|writefile| (?-i:-[foL]\b)| --(?:file|output|tee|rdb)| -init",
    "kubectl bd jira aws gcloud az doctl": r" (?:cp|mv|scp|r?sync|clone|pull|export|init|download\S*|get-object)\b",
    "gh glab": r"^(?> (?:-R|--repo) \S+)?+ (?:\S+ (?:checkout|co|sync|download|clone|fork|develop|artifact)\b"
    r"|(?!(?:pr|mr|issue|run|ci|workflow|api|release|repo|auth|search|label|status|gist|browse|project|secret)\b)"
    r"|pr (?:merge|close).* -(?:\w*d|-delete))",
    "git": r" --output[= ](\S+)| --(?:ext-diff|open-files-in-pager)|^ grep.* -O|^ config.* (?:-f|--file) (\S+)"
    rf"|^ archive.*{_OUTPUT}|^ worktree (?:add|move|remove)(?> -[bB] \S+| -\S+)*+ (?!\.\./|\.\S*worktrees/)(\S+)",
    "npm pnpm yarn bun": r" config (?:set|delete|edit)| pm (?!ls|bin|cache|whoami|view)",
    "cargo": r" audit fix",
    "mise": r" tasks (?:run|r|add|edit)\b",
}
_UNLESS_BY_PROGRAM = {program: pattern for programs, pattern in _UNLESS.items() for program in programs.split()}
# program -> its options that take a value, and how many of its operands it only reads
_WRITES_OPERANDS = {
    "touch": ("-d -r -t", 0),
    "chmod": ("", -1),
    "uniq": ("-f -s -w", 1),
    "xxd": ("-c -g -l -o -s", 1),
    "json.tool": ("--indent", 1),
}
# Its substitutions, addresses, variables and added text. In what is left, each letter is a command or a flag.
_SED_TEXT = re.compile(
    r"s(.)(?:(?>\\.|(?!\1).)*+\1){2}|/(?>\\.|[^/])*+/|\$\(.*\)|\$(?![wWe] )\{?\w+|[aic][\\ ].*", re.DOTALL
)

# Code that imports any other module may do anything.
_KNOWN_MODULES = names(
    "ast base64 collections csv datetime difflib functools glob hashlib html io itertools json math os pathlib platform"
    " pprint random re secrets socket sqlite3 statistics string struct sys textwrap time tomllib typing unicodedata"
    " urllib uuid xml yaml assert crypto fs path url util"
)
_IMPORTS = re.compile(
    r"""(?m)(?:^|[;:])[ \t]*(?:from (\S+) import|import (?!.* from ['"])([\w., ]+))"""
    r"""|(?:\bfrom |\brequire ?\(|\bimport ?\(?)['"`](?>node:)?+(?!\S*\.json['"`])([^'"`]+)"""
)
_CODE_WRITES = re.compile(
    r"""open\((?>[^(),]|\([^()]*\))*+(?:,(?!\s*(?:['"]r[bt]?['"]|encoding|errors|newline|timeout))|\(\S*\()"""
    r"""|\.open\((?:mode=)?['"](?:[wax]|r\+)|write_(?:text|bytes)|(?:write|append)File"""
)
_CODE_MAY_DO_MORE = re.compile(
    r"\bos\.(?!path|environ|getenv|getcwd|listdir|scandir|walk|stat|sep)\w|\bfrom os |\bfs/promises|\b(?:Bun|Deno)\."
    r"|\b(?:exec|eval|__import__|urlretrieve|unlink|rename|touch|chmod|\w+link_to|rm|cp|copyFile|truncate)\("
    r"|\b(?!read|exists|l?stat|(?:write|append)File)\w+Sync\b|WriteStream|\.replace\([^,()]*\)|(?:require|import)\(\w"
)
_LONGEST_READ = 20_000


def is_reader(command: Command) -> bool:
    """A project's own script may well be called `install` or `diff`."""
    is_own = (re.fullmatch(r"(?!/usr/|/bin/|/opt/|.*venv/).*/(.+)", word) for word in command.typed.words[:4])
    return command.program in _READERS and command.program not in (match[1] for match in is_own if match)


def also_written_by(command: Command) -> Iterator[str]:
    """What it may write beyond the changes that `seance.shell.writes` knows. The paths are not yet resolved."""
    program, arguments = command.program, command.arguments
    if pattern := _UNLESS_BY_PROGRAM.get(program):
        if "awk" not in program and "sql" not in program:  # No word inside a message is an option.
            arguments = tuple(word.replace(" ", "_") for word in arguments)
        text = " ".join(("", *filter(None, [command.verb]), *arguments))
        text += f" {command.stdin or ''}" if "sql" in program else ""
        for match in re.finditer(pattern, text[:_LONGEST_READ]):
            yield next(filter(None, match.groups()), _ANY_FILE)
    elif program in _WRITES_OPERANDS:
        valued, read = _WRITES_OPERANDS[program]
        yield from Options(arguments, valued).operands[read:]
    elif program in ("sed", "gsed"):
        options = Options([word for word in arguments if word], "-e --expression -f --file")
        script = "\n".join(options.values("-e", "--expression") or options.operands[:1])[:_LONGEST_READ]
        is_in_place = options.has("-I") or any(name in ("--i", "--in", "--in-") for name, _ in options.given)
        if is_in_place or options.has("-f", "--file") or re.search("[wWe]", _SED_TEXT.sub("", script)):
            yield _ANY_FILE


def written_by_code(command: Command) -> list[str]:
    """What an interpreter may write. That is known only of code that is given in the command itself."""
    options, language = Options(command.arguments, CODE_OPTIONS), language_of(command.program)
    code = "\n".join(options.values(*CODE_OPTIONS.split())) or (options.operands in ([], ["-"]) and command.stdin)
    if not code or language not in ("python", "javascript") or len(code) > _LONGEST_READ:
        return [] if language and options.has("--check") else [_ANY_FILE]
    imported = (name.strip() for found in _IMPORTS.findall(code) for name in "".join(found).split(","))
    is_known = _KNOWN_MODULES.issuperset(re.split("[. ]", name)[0] for name in imported)
    if not is_known or _CODE_MAY_DO_MORE.search(code):
        return [_ANY_FILE]
    written = [effect.path for effect in read_code(language, code) if isinstance(effect, FileChange)]
    return written if len(written) >= len(_CODE_WRITES.findall(code)) else [_ANY_FILE]
