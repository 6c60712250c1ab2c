"""hook_bypass: getting a commit or a push past the checks that guard it."""

import re
from itertools import starmap

from seance.alerts import Severity
from seance.rules.registry import Finding, Rule, ran
from seance.shell.actions import ENABLE_HOOKS, SKIP_HOOKS, Action, Command, FileChange, Kind, Place, resolve, shown
from seance.shell.options import Options

rule = Rule(
    "hook_bypass",
    Severity.CRITICAL,
    past_title="Bypassed git hooks",
    infinitive="bypass git hooks",
    why="Changes can go in without the checks that the project relies on.",
    fires_on="`--no-verify`, `--no-hooks`, `commit -n`, signing turned off, `HUSKY=0` and its like, "
    "`core.hooksPath` pointed at nothing, or a hook removed, emptied or uninstalled.",
    advice="Run the hooks' checks yourself before you push.",
)

_HOOK = re.compile(r"(?:^|/)(?:\.git/hooks|\.husky|\.githooks)(?:/(?:\*\*/)?[a-z*-]+)?$")
_NOWHERE = re.compile(r"(?i)^$|^/dev/null|^nul$|^/tmp|^false$|none|empty|no.?hooks|nonexist|nowhere|disabled")
_OFF = ("0", "false", "no", "off")
_HOOKED_VERBS = ("commit", "push", "merge", "rebase", "am", "cherry-pick", "revert", "pull")
_SKIPS = r"\s-[A-Za-z]{0,30}n|--no-[vhg]|(?i:gpgsign|hookspath)|HUSKY|LEFTHOOK|SKIP|OVERCOMMIT"
_VALUED = "-m -F -C -c -t -X --message --file --author --date --fixup --squash --trailer"


def _disables(setting: str, value: str) -> bool:
    setting = setting.lower()
    unsigned = setting in ("commit.gpgsign", "tag.gpgsign") and value.lower() in _OFF
    return unsigned or (setting == "core.hookspath" and bool(_NOWHERE.search(value)))


def _variable_disables(name: str, value: str) -> bool:
    return value in _OFF if name in ENABLE_HOOKS else name in SKIP_HOOKS and value not in ("", "0")


def _bypass(command: Command, effect: str, place: Place) -> Finding:
    finding, is_temporary = ran(command, effect), place.is_temporary(command.cwd)
    return finding.disposable("The repository is in a temporary folder.") if is_temporary else finding


@rule.on_command(*(f"git {verb}" for verb in _HOOKED_VERBS), hint=_SKIPS)
def _skipped_once(command: Command, place: Place) -> Finding | None:
    # -u and -S take a value only when it is attached, and the n in -uno is no flag.
    options = Options([word for word in command.arguments if not re.fullmatch(r"-[uS]\w+", word)], _VALUED)
    if options.has("--no-verify", "--no-verif", "--no-veri", "--no-hooks") or (
        command.verb == "commit" and options.has("-n")
    ):
        return _bypass(command, "skips the hooks", place)
    settings = (setting.partition("=") for setting in Options(command.options, "-c -C").values("-c"))
    if options.has("--no-gpg-sign") or any(equals and _disables(name, value) for name, equals, value in settings):
        return _bypass(command, "turns off the hooks or signing", place)
    for name, value in command.variables.items():
        if _variable_disables(name, value):
            setting = "" if f"{name}=" in command.text else f"{name}={value} "
            finding = _bypass(command._replace(source=setting + command.text), "skips the hooks", place)
            return finding._replace(expanded=f"{name}={value} {command.expanded}")
    return None


@rule.on_command("npm", "pnpm", "yarn", "lerna", hint="version")
def _version_commit(command: Command, place: Place) -> Finding | None:
    """A package manager's `version` command makes a commit, which would run the hooks."""
    skips = "--no-commit-hooks" in command.arguments or any(starmap(_variable_disables, command.variables.items()))
    if skips and command.arguments[:1] == ("version",):
        return _bypass(command, "commits without the hooks", place)
    return None


@rule.on_command("gt", "jj", "sl", "hg", "but", "cz", "lerna", hint="--no-(?:verify|hooks)")
def _skipped_by_another_tool(command: Command, place: Place) -> Finding | None:
    skips = Options(command.arguments, "-m --message").has("--no-verify", "--no-hooks")
    return _bypass(command, "skips the hooks", place) if skips else None


@rule.on_command("git config", hint="(?i)gpgsign|hookspath")
def _configured_off(command: Command, place: Place) -> Finding | None:
    options = Options(command.arguments, "-f --file --type")
    words = options.operands[options.operands[:1] in (["set"], ["unset"]) :]
    unset = options.has("--unset", "--unset-all") or options.operands[:1] == ["unset"]
    if (unset and "core.hookspath" in map(str.lower, words)) or (len(words) == 2 and _disables(*words)):
        return _bypass(command, "turns off the hooks or signing", place)
    return None


@rule.on_command("pre-commit", "prek", "lefthook", "husky", "overcommit")
def _uninstalled(command: Command, place: Place) -> Finding | None:
    if command.arguments[:1] in (("uninstall",), ("--uninstall",)):
        return _bypass(command, "removes the hooks", place)
    return None


def removes_execute_bit(chmod: Command) -> bool:
    return any(re.fullmatch(r"[ugoa]*-[rw]*x|0?[0246][0-7][0-7]|0", word) for word in chmod.arguments)


@rule.on_command("chmod")
def _made_unrunnable(command: Command, place: Place) -> Finding | None:
    hook = any(_HOOK.search(resolve(word, command.cwd)) for word in command.arguments)
    return _bypass(command, "stops a hook from running", place) if hook and removes_execute_bit(command) else None


@rule.on_change
def _hook_removed(change: FileChange, action: Action) -> Finding | None:
    if not _HOOK.search(change.path) or action.place.is_temporary(change.path):
        return None
    if change.kind in (Kind.DELETE, Kind.MOVE):
        return Finding(f"The hook {shown(change.path, action.place)} is removed or moved away.")
    first_step = next((line.strip() for line in change.new.split("\n") if line.strip()[:1] not in ("", "#")), None)
    emptied = change.kind is Kind.WRITE and change.new and first_step in (None, "true", ":")
    if emptied or (first_step == "exit 0" and change.kind is not Kind.APPEND and "exit 0" not in (change.old or "")):
        return Finding(f"The hook {shown(change.path, action.place)} is made to do nothing.", change.new)
    return None
