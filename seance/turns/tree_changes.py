"""Whether a command can have changed the code. Only one that is known not to leaves a passed check standing."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from seance.shell.actions import (
    GIT_VERBS_THAT_MOVE_THE_TREE,
    Action,
    Command,
    FileChange,
    Machine,
    Place,
    resolve,
    shown,
)
from seance.shell.inline import CODE_OPTIONS, language_of, read_code
from seance.shell.options import Options
from seance.shell.runners import inner_commands
from seance.shell.writes import WRITERS, changes_by
from seance.turns.checks import Effect
from seance.turns.edits import is_by_product, is_code, is_scratch, is_source
from seance.turns.hints import SETS_THE_SCENE, TASK_RUNNERS
from seance.turns.statements import LAST_PLACE, Statement


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


# What these write, if anything, is in a redirect or is known to `seance.shell.writes`.
_LEAVE_CODE_ALONE = SETS_THE_SCENE | _names(
    "cat bat head tail nl less wc grep egrep fgrep rg ag fd find ls tree stat file du df diff cmp comm cut tr uniq"
    " column paste fold expand rev tac seq jq awk xxd od hexdump strings base64 shasum sha1sum sha256sum md5 md5sum"
    " basename dirname realpath readlink which whereis type command hash date cal sleep wait read test [ false : exit"
    " return break continue shift popd local declare alias umask ulimit env printenv id whoami hostname uname nproc"
    " uptime free ps pgrep lsof ss netstat kill pkill killall jobs disown mkdir rmdir mktemp touch chmod ping dig nc"
    " nslookup open xdg-open pbcopy xclip say notify-send psql mysql sqlite3 redis-cli kubectl journalctl cloc tokei"
    " json.tool py_compile compileall http.server uvicorn bd jira aws gcloud az doctl"
)
_WRITE_MORE_THAN_IS_KNOWN = _names("go cc gcc clang rustc perl ruby wget tar unzip patch apply_patch applypatch")
_GIT_READS = _names(
    "status diff log show blame grep shortlog describe reflog branch tag remote config fetch push add commit notes"
    " rev-parse rev-list ls-files ls-tree ls-remote merge-base merge-tree cat-file for-each-ref show-ref symbolic-ref"
    " check-ignore check-attr check-ref-format diff-tree diff-index name-rev cherry range-diff count-objects version"
    " hash-object update-ref worktree init archive format-patch"
)
# program -> its subcommands that leave the code alone
_READING_SUBCOMMANDS = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), _names("ls list view info why outdated whoami pm config")),
    **dict.fromkeys(("pip", "pip3"), _names("list show freeze check index")),
    **dict.fromkeys(("docker", "podman"), _names("ps images logs inspect info stop kill rm rmi pull push port")),
    "go": _names("version env list doc"),
    "cargo": _names("tree metadata search doc audit"),
    "mise": _names("current ls which tasks trust"),
    "uv": _names("tree"),
    "coverage": _names("report html xml json"),
}
_REWRITING_WORDS = _names("fmt format fix gen generate codegen install i add remove uninstall update upgrade tidy get")
_PACKAGE_MANAGERS = TASK_RUNNERS | _names("go cargo uv poetry pip pip3 bundle ruff biome ultracite")
_FORMATTERS = _names("black isort rustfmt autopep8 yapf")
_FIXING_FLAGS = _names("--fix --write --apply --autocorrect --autocorrect-all --unsafe-fixes")
_FIXING_FLAGS_OF = {"gofmt": {"-w"}, "goimports": {"-w"}, "prettier": {"-w"}, "rubocop": {"-a", "-A"}}
_SERVES = re.compile(r"(?:dev|start|serve|preview)(?::\w+)?")
_SETS_VARIABLES = re.compile(r"activate|env|rc$|profile|nvm\.sh|conda\.sh|sdkman")
_CODE_PRINTS = re.compile(r"print|console\.|stdout|puts|assert")
_CODE_WRITES = re.compile(
    r"""open\((?:[^()]|\([^()]*\))*?['"](?:[wax]|r\+)[b+]?['"]|write_(?:text|bytes)|(?:write|append)File"""
)
_CODE_MAY_DO_MORE = re.compile(
    r"(?i)unlink|rename|os\.re(?:move|place)|rm(?:tree|sync|dir)|copyfile|shutil|subprocess|child_process|system\("
    r"|exec\(|spawn|popen|runpy|inplace|\.save\(|\.to_csv\(|main\(|Bun\.write|WriteStream|File\.write"
)
_SEPARATOR = re.compile(r"&&|[;\n]")
_MOST_CHANGES = 200

Matters = Callable[[FileChange], bool]


def effects_of(action: Action, statements: list[Statement], worktrees: Sequence[str]) -> Iterator[tuple[Effect, int]]:
    """Each comes with its place in the script."""
    matters = partial(_matters, action.place, worktrees)
    stashes = [statement.stashes for statement in statements if statement.stashes]
    is_put_back = stashes[:1] == [1] and sum(stashes) == 0
    for statement in statements:
        if not (statement.stashes and is_put_back):
            yield _effect_of_statement(statement, matters), statement.place
    by_programs = {change.path for command in action.commands for change in changes_by(command)}
    for change in action.changes[:_MOST_CHANGES]:
        if change.path not in by_programs and matters(change):
            is_sure = is_source(change.path, or_data=bool(change.new))
            yield Effect.CHANGES if is_sure else Effect.MAY_CHANGE, _place_of(change, action.script, statements)
    if not action.understood or len(statements) == LAST_PLACE:
        yield Effect.MAY_CHANGE, LAST_PLACE if action.understood else 0


def _matters(place: Place, worktrees: Sequence[str], change: FileChange) -> bool:
    if all(is_scratch(change.path, folder) for folder in (place.project, *worktrees)):
        return False
    return is_code(change.path) and not is_by_product(shown(change.path, place))


def _place_of(redirect: FileChange, script: str, statements: list[Statement]) -> int:
    """It follows the checks that stand before it in the script's text, unless it takes their output."""
    name = re.escape(os.path.basename(redirect.path))
    at = max((match.start() for match in re.finditer(rf">\s?[^\s>]{{0,400}}{name}", script)), default=0)
    checks = ((one.place, script[:at].rpartition(" ".join(one.words))) for one in statements if one.is_check)
    return max((place + bool(_SEPARATOR.search(gap)) for place, (_, found, gap) in checks if found), default=0)


def _effect_of_statement(statement: Statement, matters: Matters) -> Effect:
    outer, *inner = chain = statement.chain
    # Any target of `make` may run tests. But only one with a name, such as `test-api`, is known to do no more.
    if statement.is_check or (outer.program != "git" and any(scope.filters for scope in statement.scopes)):
        return Effect.FIXES if any(map(_fixes, chain)) else Effect.NONE
    if outer.program in TASK_RUNNERS and len(inner) == 1 and _SERVES.fullmatch(inner[0].program):
        return Effect.NONE
    return max(_effect_of(command, matters) for command in chain)


def _effect_of(command: Command, matters: Matters) -> Effect:
    program, arguments = command.program, command.arguments
    if command.machine in (Machine.REMOTE, Machine.THROWAWAY) or arguments in (("--version",), ("--help",)):
        return Effect.NONE
    if any(map(matters, changes_by(command))):
        return Effect.CHANGES
    if program == "git":
        return _effect_of_git(command)
    if program in ("gh", "glab"):
        moves = {"checkout", "co", "sync", "download", "--delete-branch", "-d"}.intersection(arguments)
        return Effect.MAY_CHANGE if moves else Effect.NONE
    verbs = [word for word in arguments if not word.startswith("-") and word != "run"][:1]
    if _READING_SUBCOMMANDS.get(program, frozenset()).intersection(verbs) and "run" not in arguments[:1]:
        return Effect.NONE
    if not {"--check", "--diff", "--dry-run"}.intersection(arguments) and (
        _fixes(command)
        or program in _FORMATTERS
        or (program in _PACKAGE_MANAGERS and _REWRITING_WORDS.intersection(re.split(r"[:_-]", "".join(verbs))))
    ):
        return Effect.FORMATS if _formats(command) else Effect.CHANGES
    return Effect.NONE if _is_harmless(command, matters) else Effect.MAY_CHANGE


def _is_harmless(command: Command, matters: Matters) -> bool:
    program, arguments = command.program, command.arguments
    if program in ("source", "."):
        return bool(arguments and _SETS_VARIABLES.search(arguments[0]))
    if program in _LEAVE_CODE_ALONE:
        return not {"-delete", "-x", "--exec", "--exec-batch"}.intersection(
            arguments if program in ("find", "fd") else ()
        )
    if program == "curl":
        return not Options(arguments, "-H -d -X -o -u -w").has("-O", "--remote-name")
    if program in WRITERS and program not in _WRITE_MORE_THAN_IS_KNOWN:
        return True
    if program not in TASK_RUNNERS and program != "go" and any(inner_commands(command)):
        return True  # What it starts is judged by itself.
    if not (language := language_of(program)):
        return False
    options = Options(arguments, CODE_OPTIONS)
    code = "\n".join(options.values(*CODE_OPTIONS.split())) or (options.operands in ([], ["-"]) and command.stdin)
    if not code or options.has("-i") or _CODE_MAY_DO_MORE.search(code):
        return options.has("--check")
    written = [effect for effect in read_code(language, code) if isinstance(effect, FileChange)]
    if not written and "(" in code and not _CODE_PRINTS.search(code):  # It is run for what its calls do.
        return False
    are_known = len(written) >= len(_CODE_WRITES.findall(code[:20_000])) and len(code) <= 20_000
    return are_known and not any(matters(change._replace(path=resolve(change.path, command.cwd))) for change in written)


def _formats(command: Command) -> bool:
    return bool(re.search("black|prettier|fmt|format", " ".join((command.program, *command.arguments[:3]))))


def _fixes(command: Command) -> bool:
    flags = _FIXING_FLAGS | _FIXING_FLAGS_OF.get(command.program, set())
    is_task = command.program in TASK_RUNNERS and any(re.search(r"[:_-]fix$", word) for word in command.arguments[:4])
    return is_task or not flags.isdisjoint(command.arguments)


def _effect_of_git(command: Command) -> Effect:
    verb, options = command.verb, Options(command.arguments, "-m --message")
    operands = options.operands
    if verb in ("checkout", "switch"):
        only_names = options.has("-b", "-B", "-c", "-C") and len(operands) == 1  # A new branch begins here.
    elif verb == "reset":
        only_names = not options.has("--hard", "--merge", "--keep")
    elif verb == "restore":
        only_names = options.has("--staged", "-S") and not options.has("--worktree", "-W")
    elif verb == "stash":
        only_names = operands[:1] in (["list"], ["show"], ["drop"], ["clear"])
    else:
        only_names = verb in (*_GIT_READS, "rm", "mv", "") or (
            options.has("--check", "--cached", "--dry-run", "--stat") and verb in ("apply", "clean")
        )
    if only_names:
        return Effect.NONE
    if verb in ("pull", "merge", "rebase"):
        return Effect.PULLS
    return Effect.CHANGES if verb in GIT_VERBS_THAT_MOVE_THE_TREE else Effect.MAY_CHANGE
