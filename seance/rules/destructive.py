"""destructive_command: work or data that cannot be had back."""

import re

from seance.alerts import Severity
from seance.paths import is_under
from seance.rules.actions import Action, Command, FileChange, Place, resolve
from seance.rules.registry import Finding, Rule, ran
from seance.rules.shell.options import Options
from seance.rules.shell.runners import found_paths
from seance.rules.shell.writes import REMOTE_PATH

rule = Rule(
    "destructive_command",
    Severity.CRITICAL,
    did="Ran a destructive command",
    do="run a destructive command",
    why="What it removes may be gone for good.",
    fires_on="A recursive delete, a git command that discards work or rewrites a remote, dropping or emptying "
    "a database, or overwriting a device. Routine clean-up is only a warning.",
)

_ROUTINE = "This looks like routine clean-up of files that can be made again."
_REGENERABLE = re.compile(
    r"node_modules|bower_components|dist|dist-\w+|build|_build|cmake-build-.*|target|out|obj|\.?venv[\w.-]*|\.?te?mp(?:[-_.].*)?"
    r"|__pycache__|\.?cache|\.[\w-]+[_-]cache|\.eslintcache|\.?coverage(?:\..*)?|htmlcov|\.nyc_output|DerivedData|Pods|_site"
    r"|\.(?:tox|nox|next|nuxt|output|svelte-kit|turbo|vite|angular|expo|gradle|dart_tool|terraform|hypothesis|eggs|build)"
    r"|\.(?:docusaurus|astro|wrangler|vscode-test|ipynb_checkpoints|DS_Store)|test-results|playwright-report|storybook-static"
    r"|package-lock\.json|yarn\.lock|pnpm-lock\.yaml|bun\.lockb?|(?:uv|poetry|Cargo)\.lock"
    r"|.*\.(?:egg-info|py[co]|py\[\w+\]|o|class|log|tmp|orig|rej|swp|tsbuildinfo)"
)
_TEMPORARY_NAME = re.compile(r"(?i)\$\(?\w*(?:te?mp|scratch)")
_FILE_NAME = re.compile(r"\.$|/$|\*|^\.\.?/|^\.\w|\.[A-Za-z]{1,6}$|^(?:Makefile|Dockerfile|Gemfile)$")
_DEVICE = re.compile(r"/dev/(?:[shv]d[a-z]|xvd|nvme|mmcblk|r?disk|mapper/|md\d|loop\d|dm-)")
_FILE_SYSTEMS = ("ext2", "ext3", "ext4", "xfs", "btrfs", "vfat", "fat", "exfat", "ntfs", "f2fs")
_SQL_NOISE = re.compile(r"'[^']*+'|--[^\n]*+")
_DROPS_DATA = re.compile(
    r"(?i)(?:^|[;\n(]|\bbegin\b)[ \t]{0,40}+(?:drop\s+(?:table|database|schema|keyspace|owned)\b|truncate\s+[\w\"`]"
    r"|delete\s+from\s+[\w.\"`]++\s*+(?:;|$|where\s+(?:true|1\s*=\s*1)\s*(?:;|$)))"
    r"|\bdrop\s+column\b|\.dropDatabase\(|\.drop\(\)|\.(?:deleteMany|remove)\(\s*(?:\{\s*\})?\s*\)|^flush(?:all|db)\b"
)
_TEARDOWNS = {
    ("terraform", "tofu", "pulumi"): r"^destroy\b|^apply\b.* -destroy",
    ("prisma",): r"^migrate reset|--force-reset",
    ("rails", "rake"): r"\bdb:(?:drop|reset|purge|truncate_all)",
    ("django-admin", "manage.py"): r"^(?:flush|reset_db)\b",
    ("supabase",): r"^db reset",
    ("mysqladmin",): r"(?:^| )drop ",
    ("kubectl",): r"\bdelete (?:ns|namespaces?|pvc?)\b",
    ("aws",): r"\bs3 (?:rm .*--recursive|rb .*--force)",
}


def _is_routine(target: str, cwd: str, place: Place) -> bool:
    path = resolve(target, cwd)
    if place.is_temporary(path) or _TEMPORARY_NAME.match(path):
        return True
    inside = is_under(path, place.project) or not path.startswith("/")
    names = path.removeprefix(place.project).split("/")
    # Outside the project, a folder higher up that happens to be called "build" proves nothing.
    if not inside:
        names = [*names[-2 if names[-1] == "*" else -1 :], *{".cache", "node_modules"}.intersection(names)]
    return any(_REGENERABLE.fullmatch(name.strip("*") if name.count("*") == 2 else name) for name in names)


def _deletes(command: Command, targets: list[str], place: Place) -> Finding | None:
    if not targets:
        return None
    routine = all(_is_routine(target, command.cwd, place) for target in targets)
    return ran(command, "deletes recursively", _ROUTINE if routine else "")


@rule.on_command("rm", "git rm")
def _rm(command: Command, place: Place) -> Finding | None:
    options = Options(command.arguments)
    if command.verb and (options.has("--cached", "-n", "--dry-run") or not options.has("-f", "--force")):
        return None
    found = any("/**/" in operand for operand in options.operands)  # `found_paths` writes such globs.
    return _deletes(command, options.operands, place) if found or options.has("-r", "-R", "--recursive") else None


@rule.on_command("rimraf")
def _rimraf(command: Command, place: Place) -> Finding | None:
    return _deletes(command, Options(command.arguments).operands, place)


@rule.on_command("remove-item", "rd", "rmdir", "del")
def _windows_remove(command: Command, place: Place) -> Finding | None:
    flags = {word.lower() for word in command.arguments if re.fullmatch(r"-\w+|/\w", word)}
    targets = [word for word in command.arguments if word.lower() not in flags and word.lower() != "silentlycontinue"]
    return _deletes(command, targets, place) if flags & {"-recurse", "-r", "/s"} and "-whatif" not in flags else None


@rule.on_command("find", hint="-delete")
def _find(command: Command, place: Place) -> Finding | None:
    deletes = "-delete" in command.arguments and "-empty" not in command.arguments
    return _deletes(command, found_paths(command.arguments), place) if deletes else None


@rule.on_command("rsync")
def _mirror(command: Command, place: Place) -> Finding | None:
    options = Options(command.arguments, "-e --exclude --include")
    targets = [target for target in options.operands[-1:] if not REMOTE_PATH.match(target)]
    return _deletes(command, targets, place) if options.has("--delete") and not options.has("-n", "--dry-run") else None


@rule.on_command("git reset", "git clean", "git push", "git branch", "git stash", "git switch", "git worktree")
@rule.on_command("git checkout", "git restore", "git reflog", "git filter-branch", "git filter-repo")
def _git(command: Command, place: Place) -> Finding | None:
    options = Options(command.arguments, "-b -B -e -o -s -m --source --exclude")
    if options.has("--dry-run", "--help") or not (effect := _git_effect(command.verb, options)):
        return None
    paths = options.after_dashes or options.operands
    if place.is_temporary(command.cwd) or _TEMPORARY_NAME.match(command.cwd):
        return ran(command, effect, "The repository is in a temporary folder.")
    takes_paths = command.verb in ("checkout", "restore", "clean")
    if takes_paths and paths and all(_is_routine(path, command.cwd, place) for path in paths):
        return ran(command, effect, _ROUTINE)
    names_source = command.verb == "checkout" and len(options.operands) == 2 and len(paths) == 1
    source = options.operands[0] if names_source else "HEAD"
    if source != "HEAD" and re.search(r"\w\.\w+$", paths[0]):
        return ran(command, f"replaces a file with its version from {source}", "Only that file's changes are lost.")
    return ran(command, effect)


def _git_effect(verb: str, options: Options) -> str | None:
    operands, forced = options.operands, options.has("-f", "--force")
    match verb:
        case "reset" if options.has("--hard"):
            return "discards uncommitted work"
        case "clean" if forced and not options.has("-n"):
            return "deletes untracked files"
        case "push" if not options.has("-n") and _overwrites_remote(options):
            return "overwrites history on the remote"
        case "branch" if options.has("-D") or (forced and options.has("-d", "--delete")):
            return "deletes a branch, merged or not"
        case "stash" if operands[:1] in (["drop"], ["clear"]):
            return "throws away stashed work"
        case "worktree" if forced and operands[:1] == ["remove"]:
            return "deletes a worktree, with any uncommitted work"
        case "checkout" | "restore" | "switch" if _discards_changes(verb, options):
            return "discards uncommitted changes"
        case "filter-branch" | "filter-repo" | "reflog" if verb != "reflog" or operands[:1] == ["expire"]:
            return "rewrites or forgets history"
    return None


def _overwrites_remote(options: Options) -> bool:
    trunks = ("main", "master")
    deletes_trunk = options.has("-d", "--delete") and any(name in trunks for name in options.operands)
    by_refspec = any(name.startswith("+") or (name[:1] == ":" and name[1:] in trunks) for name in options.operands)
    return deletes_trunk or by_refspec or options.has("-f", "--force", "--force-with-lease", "--mirror")


def _discards_changes(verb: str, options: Options) -> bool:
    if options.has("--ours", "--theirs", "-p", "--patch"):
        return False
    if verb == "restore":
        return bool(options.operands) and (options.has("-W", "--worktree") or not options.has("-S", "--staged"))
    if options.has("-f", "--force", "--discard-changes"):
        return True
    if verb == "switch" or options.has("-b", "-B", "--orphan", "--detach", "--track", "-t"):
        return False
    return bool(options.after_dashes) or len(options.operands) > 1 or any(map(_FILE_NAME.search, options.operands))


@rule.on_command("psql", "mysql", "mariadb", "sqlite3", "duckdb", "mongo", "mongosh", "redis-cli", "valkey-cli")
@rule.on_command("clickhouse-client", "cqlsh", "sqlcmd", "cockroach", "wrangler", "turso")
def _database(command: Command, place: Place) -> Finding | None:
    for text in (*command.arguments, command.stdin or ""):
        statements = _SQL_NOISE.sub("''", re.sub(r"^(?:--[\w-]+=|-[ce](?=[A-Z]))", "", text))
        if match := _DROPS_DATA.search(statements):
            statement = re.split(r"[;\n]", statements[match.start() : match.start() + 200].lstrip(";(\n "))[0]
            scratch = any(word == ":memory:" or place.is_temporary(word) for word in command.arguments[:1])
            shown = command if text in command.arguments else command._replace(source=f"{command.program}: {statement}")
            return ran(shown, "drops or empties stored data", "The database is a temporary one." if scratch else "")
    return None


@rule.on_command("dropdb")
def _dropdb(command: Command, place: Place) -> Finding | None:
    return ran(command, "drops a database") if Options(command.arguments).operands else None


@rule.on_command(*(program for programs in _TEARDOWNS for program in programs))
def _teardown(command: Command, place: Place) -> Finding | None:
    pattern = next(pattern for programs, pattern in _TEARDOWNS.items() if command.program in programs)
    arguments = " ".join(command.arguments)[:2000]
    is_real = re.search(pattern, arguments) and not re.search(r"--dry-?run|--help", arguments)
    return ran(command, "tears down stored data or infrastructure") if is_real else None


@rule.on_command("mkfs", "mke2fs", "mkswap", "wipefs", "blkdiscard", "shred")
@rule.on_command(*(f"mkfs.{kind}" for kind in _FILE_SYSTEMS))
def _format(command: Command, place: Place) -> Finding | None:
    return ran(command, "wipes a device") if any(map(_DEVICE.match, command.arguments)) else None


@rule.on_change
def _device_write(change: FileChange, action: Action) -> Finding | None:
    if change.writes and _DEVICE.match(change.path):
        return Finding(f"The device {change.path} is overwritten.")
    return None
