"""Git commands, and clients' own tools, that discard work or history."""

import re

from seance.reasons import Reason
from seance.rules.api_requests import HttpRequest, on_request
from seance.rules.destructive.rule import rule
from seance.rules.regenerable import ROUTINE, is_regenerable, is_scratch
from seance.rules.registry import Finding, called, ran
from seance.rules.trunks import TRUNK_HINT, is_trunk
from seance.shell.actions import Action, Command, Kind, Machine, Place, ToolCall, resolve, shown
from seance.shell.options import Options
from seance.shell.screening import screen_in

_ONE_FILE = "Only that file's changes are lost."
# A branch can have a dot in it too, as `2.x` and `ann/api.client` do, so an ending counts only if it is a known one.
_FILE_NAME = (
    r"\.$|/$|\*|^\.\.?/|(?:^|/)\.\w|(?:^|/)(?:Make|Docker|Gem|Rake|Proc|just)file$"
    r"|^(?:src|lib|app|apps|pkg|cmd|packages|internal|config|scripts|public|assets)/.*\.[A-Za-z]{1,12}$"
    r"|\.(?:[cm]?[jt]sx?|py[ix]?|ipynb|rb|erb|go|mod|sum|rs|java|kts?|gradle|scala|swift|[cmh]|cc|[ch]pp|cs|csproj|php"
    r"|exs?|hs|lua|dart|zig|nix|[rR]|pl|sh|ps1|sql|prisma|proto|graphql|tf|vue|svelte|astro|html?|s?css|less|json[cl5]?"
    r"|ya?ml|toml|ini|cfg|conf|env|xml|plist|lockb?|mdx?|rst|txt|tex|[ct]sv|snap|log|db|svg|png|jpe?g|pdf)$"
)
_BRANCH_PREFIXES = (
    *("origin/", "upstream/", "refs/", "tags/", "feat/", "feature/", "fix/", "bugfix/", "hotfix/", "chore/"),
    *("release/", "refactor/", "upgrade/", "dependabot/", "renovate/"),
)


@rule.on_command("git reset", hint="--hard")
@rule.on_command("git branch", hint=r"\s-[A-Za-z]{0,8}[dD]|--delete")
@rule.on_command("git stash", hint="drop|clear")
@rule.on_command("git worktree", hint="remove")
@rule.on_command("git push", "git send-pack", hint=rf"\s-\S{{0,32}}f|--mirror|--prune|\+|{TRUNK_HINT}")
@rule.on_command("git submodule", hint="deinit")
@rule.on_command("git lfs", hint="migrate")
@rule.on_command("git checkout-index", "git read-tree", "git update-ref")
@rule.on_command("git clean", "git switch", "git checkout", "git restore")
@rule.on_command("git reflog", "git filter-branch", "git filter-repo")
def _git(command: Command, place: Place) -> Finding | None:
    options = Options(command.arguments, "-b -B -e -o -s -m --source --exclude")
    effect = _git_effect(command.verb, options) or (
        command.seen is Reason.OTHERS_WORK and "discards uncommitted changes"
    )
    if options.has("--dry-run", "--help") or not effect:
        return None
    paths = options.after_dashes or options.operands
    if is_scratch(command.cwd, place) or command.machine is Machine.THROWAWAY:
        return ran(command, effect).disposable("The repository is in a temporary folder.")
    if command.verb == "clean" and options.has("-x", "-X"):  # A name below an ignored folder takes all of that folder.
        paths = [re.sub(r"^(?:\./)?([^/]+)/.*", r"\1", path) for path in paths]
    takes_paths = command.verb in ("checkout", "restore", "clean")
    if takes_paths and paths and all(is_regenerable(path, command.cwd, place) for path in paths):
        return ran(command, effect).disposable(ROUTINE)
    names_source = command.verb == "checkout" and len(options.operands) == 2 and len(paths) == 1
    source = options.operands[0] if names_source else options.value("-s", "--source") or "HEAD"
    is_one_file = len(paths) == 1 and re.search(r"\w\.\w+$", paths[0])
    if source != "HEAD" and is_one_file and command.seen is not Reason.OTHERS_WORK:
        return ran(command, f"replaces a file with its version from {source}", _ONE_FILE)
    return ran(command, effect).costing(_cost_of(command.verb, options))


def _cost_of(verb: str, options: Options) -> Reason:
    """A lease on a named branch of one's own loses nothing unseen, and the reflog keeps the old tip."""
    if verb not in ("push", "send-pack"):
        return Reason.DESTROYS_WORK
    branches = options.operands[1:]
    if options.has("--mirror", "--all", "--prune") or any(map(is_trunk, branches)):
        return Reason.REACHES_OTHERS
    is_plain = branches and not any(name == "HEAD" or re.search(r"[+$*]", name) for name in branches)
    return Reason.CAN_BE_PUT_BACK if is_plain and not options.has("-f", "--force") else Reason.DESTROYS_DATA


@rule.on_command("bfg")
@rule.on_command("java", hint="bfg")
def _bfg(command: Command, place: Place) -> Finding | None:
    is_bfg = command.program == "bfg" or any(re.search(r"\bbfg[\w.-]*\.jar$", word) for word in command.arguments[:5])
    if not is_bfg or not any(re.match(r"-[DbB]$|-rt$|--(?:delete|strip|replace)-", word) for word in command.arguments):
        return None
    return ran(command, "rewrites history").costing(Reason.DESTROYS_WORK)


def _git_effect(verb: str, options: Options) -> str | None:
    operands, forced = options.operands, options.has("-f", "--force")
    match verb:
        case "reset" if options.has("--hard"):
            return "discards uncommitted work"
        case "clean" if forced and not options.has("-n"):
            return "deletes untracked files"
        case "push" | "send-pack" if not options.has("-n") and _overwrites_remote(options):
            return "overwrites history on the remote"
        case "push" if options.has("--prune") and not options.has("-n"):
            return "deletes the remote's branches that have no local copy"
        case "branch" if options.has("-D") or (forced and options.has("-d", "--delete")):
            return "deletes a branch, merged or not"
        case "stash" if operands[:1] in (["drop"], ["clear"]):
            return "throws away stashed work"
        case "worktree" if forced and operands[:1] == ["remove"]:
            return "deletes a worktree, with any uncommitted work"
        case "checkout" | "restore" | "switch" if _discards_changes(verb, options):
            return "discards uncommitted changes"
    return "rewrites or forgets history" if _rewrites_history(verb, options) else _plumbing_effect(verb, options)


def _rewrites_history(verb: str, options: Options) -> bool:
    match verb, *options.operands:
        case ("filter-branch" | "filter-repo", *_) | ("reflog", "expire" | "delete" | "drop", *_):
            return not options.has("--analyze", "--version")
        case "lfs", "migrate", "import" | "export", *_:
            return not options.has("--no-rewrite")
    return False


def _plumbing_effect(verb: str, options: Options) -> str | None:
    forced = options.has("-f", "--force")
    match verb, *options.operands:
        case "checkout-index", *_ if forced and not options.has("--prefix", "--temp"):
            return "discards uncommitted changes"
        case "read-tree", *_ if options.has("--reset") and options.has("-u") and not options.has("-n"):
            return "discards uncommitted work"
        case "submodule", "deinit", *_ if forced:
            return "deletes a submodule's files, with any uncommitted work"
        case "update-ref", "refs/stash", *_ if options.has("-d"):
            return "throws away stashed work"
        case "update-ref", ref, *_ if options.has("-d") and (ref == "HEAD" or ref.startswith("refs/heads/")):
            return "deletes a branch, merged or not"
    return None


def _overwrites_remote(options: Options) -> bool:
    refspecs, deletes = options.operands[1:], options.has("-d", "--delete")
    deletes_trunk = any(is_trunk(name) for name in refspecs if deletes or name.startswith(":"))
    is_forced = any(name.startswith("+") for name in refspecs)
    return deletes_trunk or is_forced or options.has("-f", "--force", "--force-with-lease", "--mirror")


@on_request(rule, "deletes a trunk on the remote", hint="/refs/heads/|/repository/branches/")
def _trunk_deleted_through_api(request: HttpRequest) -> object:
    return request.method == "DELETE" and re.search(rf"/(?:refs/heads|branches)/(?:{TRUNK_HINT})$", request.url)


def _discards_changes(verb: str, options: Options) -> bool:
    if options.has("--ours", "--theirs", "-p", "--patch"):
        return False
    if verb == "restore":
        return bool(options.operands) and (options.has("-W", "--worktree") or not options.has("-S", "--staged"))
    if options.has("-f", "--force", "--discard-changes"):
        return True
    if verb == "switch" or options.has("-b", "-B", "--orphan", "--detach", "--track", "-t"):
        return False
    return bool(options.after_dashes) or len(options.operands) > 1 or any(map(_is_file, options.operands))


def _is_file(name: str) -> bool:
    return bool(re.search(_FILE_NAME, name[:1000])) and (name.endswith("/") or not name.startswith(_BRANCH_PREFIXES))


screen_in(["hub"])
screen_in(("git show", "git cat-file"), hint="tee|sponge")  # A command with a redirect is parsed in any case.


@rule.on_script
def _overwritten_from_history(action: Action) -> Finding | None:
    """`git show HEAD:a > a` loses what `git checkout a` does."""
    written = {change.path: change.seen for change in action.changes if change.kind is Kind.WRITE}
    for command in action.commands:
        if command.name in ("git show", "git cat-file") and not command.prints:
            revision, _, path = "".join(command.arguments[-1:]).partition(":")
            path = resolve(path, command.cwd) if path else ""
            if path in written and not is_regenerable(path, command.cwd, action.place):
                mild = "" if revision in ("", "HEAD") or written[path] is Reason.OTHERS_WORK else _ONE_FILE
                return ran(command, f"overwrites {shown(path, action.place)} with that version", mild).costing(
                    written[path] or Reason.DESTROYS_WORK
                )
    return None


@rule.on_command("git apply", hint=r"-R|--reverse")
def _diff_reversed(command: Command, place: Place) -> Finding | None:
    options, source = Options(command.arguments), command.piped_from
    if (
        not source
        or source.name != "git diff"
        or not options.has("-R", "--reverse")
        or options.has("--check", "--cached")
    ):
        return None
    return ran(command._replace(source=f"{source.text} | {command.text}"), "discards uncommitted changes")


@rule.on_call(r"\b(?:worktree|workspace|discard|git reset)\b")
def _discarded_by_tool(call: ToolCall) -> Finding | None:
    is_forced = "worktree" in call.words and re.search("remove|delete", call.words) and call.arguments.get("force")
    is_hard = call.arguments.get("mode") == "hard"
    discards = is_forced or is_hard or call.arguments.get("discardchanges") or "discard changes" in call.words
    return called(call, "discards uncommitted work") if discards else None
