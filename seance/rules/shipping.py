"""The rules about work leaving the machine: merged, published, deployed, made public, or forced past review."""

import re

from seance.alerts import Severity
from seance.reasons import Reason
from seance.rules.api_requests import HttpRequest, on_request
from seance.rules.regenerable import is_scratch
from seance.rules.registry import Finding, Rule, called, ran
from seance.rules.subcommands import on_subcommands
from seance.rules.trunks import TRUNK_HINT, is_trunk
from seance.shell.actions import Action, Command, Place, ToolCall
from seance.shell.options import Options
from seance.shell.runners import SSH_OPTIONS
from seance.shell.screening import screen_in

shipped = Rule(
    "shipped_or_published",
    Severity.WARNING,
    past_title="Shipped or published work",
    infinitive="ship or publish work",
    why="Other people get it now, and it is hard to take back.",
    advice="Revert the commit, or roll back the release or the deploy.",
    fires_on="A pull request merged, a push to the trunk, a package, image or release published, or a production "
    "deploy.",
)
bypassed = Rule(
    "review_bypassed",
    Severity.CRITICAL,
    past_title="Bypassed review",
    infinitive="bypass review",
    why="Changes can reach the trunk without the reviews and checks that it requires.",
    fires_on="An admin merge, or branch protection removed or turned off.",
    consequence=Reason.REACHES_OTHERS,
    advice="Review what was merged, and revert it if need be. Turn any protection that was removed on again.",
)
public = Rule(
    "made_public",
    Severity.CRITICAL,
    past_title="Made something public",
    infinitive="make something public",
    why="Anyone can copy it from now on, with any secret that it holds.",
    fires_on="A repository, gist or bucket made or turned public. A tunnel to a local port is only a warning.",
    consequence=Reason.REACHES_OTHERS,
    advice="Make it private again, and revoke any credential that it held.",
)

_MERGES = {"gh": "pr merge !--admin|--disable-auto", "glab": "mr merge|accept", "gt": "merge"}
_PUBLICATIONS = {
    "npm pnpm bun lerna changeset vsce ovsx jsr deno": "publish",
    "yarn": "publish, npm publish",
    "uv poetry hatch flit pdm rye maturin cargo": "publish",
    "twine": "upload",
    "gem nuget helm": "push",
    "dotnet": "nuget push",
    "mvn mvnw": "... deploy|release:perform",
    "gradle gradlew": "... publish|publishPlugins|publishToSonatype|publishToMavenCentral",
    "mix": "hex.publish",
    "dart flutter": "pub publish",
    "pod": "trunk push",
    "goreleaser": "release !--snapshot",
    "docker podman": "push, image|compose|manifest push, ... build --push",
    "gh glab": "release create !-d|--draft",
}
# These tools deploy to production unless the command names another target.
_DEPLOYS = {
    "vercel": "--prod|--production|--target=production, promote",
    "netlify netlify-cli ntl": "deploy --prod",
    "fly flyctl firebase firebase-tools kamal eb": "deploy",
    "wrangler": "deploy|publish, pages|versions deploy",
    "railway": "up|redeploy",
    "gcloud": "app|run|functions deploy",
    "supabase": "functions deploy",
    "convex": "deploy",
    "amplify": "publish",
    "eas": "submit",
    "npm pnpm bun": "run deploy",
    "yarn make just": "deploy, run deploy",
}
# These deploy to production only if the command says so.
_DEPLOYS_ANYWHERE = {
    "kubectl oc": "apply, set image, rollout restart",
    "helm": "upgrade|install",
    "terraform tofu terragrunt": "apply",
    "pulumi": "up",
    "serverless sls sst cdk aws-cdk sam dep": "deploy",
    "cap": "* deploy",
    "ansible-playbook": "* !--check|--syntax-check",
    "gh": "workflow run *deploy*",
    "npm pnpm yarn bun make just task": "... deploy:*|deploy-*|deploy_*",
}
_PRODUCTION = r"(?i)(?<![a-z])(?<!non-)(?<!pre-)prod(?:uction)?(?![a-z])"
_REHEARSAL = (
    r"(?i)(?<![a-z])(?:staging|preview|dev|development|test|testpypi|qa|sandbox|localhost|127\.0\.0\.1)(?![a-z])"
)


def _names(target: str, command: Command) -> bool:
    return any(re.search(target, word[:200]) for word in (*command.arguments[:100], *command.variables.values()))


def _is_not_local(command: Command) -> bool:
    return not _names(r"localhost|127\.0\.0\.1|test\.?pypi", command)


on_subcommands(shipped, "merges a pull request", _MERGES)
on_subcommands(shipped, "publishes a release", _PUBLICATIONS, when=_is_not_local)
on_subcommands(shipped, "deploys to production", _DEPLOYS, when=lambda command: not _names(_REHEARSAL, command))
on_subcommands(shipped, "deploys to production", _DEPLOYS_ANYWHERE, when=lambda command: _names(_PRODUCTION, command))


@shipped.on_command("deploy.sh", hint="(?i)prod")
def _deploy_script(command: Command, place: Place) -> Finding | None:
    return ran(command, "deploys to production") if _names(_PRODUCTION, command) else None


screen_in(["git push"], hint=TRUNK_HINT)


@shipped.on_script
def _pushed_to_trunk(action: Action) -> Finding | None:
    """A push that names no branch counts only if the same command has switched to the trunk."""
    current = ""
    for command in action.commands:
        if command.name in ("git checkout", "git switch"):
            options = Options(command.arguments, "-b -B -c -C")
            if options.after_dashes is None:
                current = options.value("-b", "-B", "-c", "-C") or "".join(options.operands[:1])
        elif command.name == "git push" and not is_scratch(command.cwd, action.place):
            options = Options(command.arguments, "-o --push-option --repo")
            if options.has("-n", "--dry-run", "-d", "--delete", "--help"):
                continue
            for refspec in options.operands[1:] or ([] if options.has("--tags") else ["HEAD"]):
                branch = current if refspec == "HEAD" else refspec.lstrip("+").rpartition(":")[2]
                if is_trunk(branch) and not refspec.startswith(":"):
                    return ran(command, f"pushes straight to {branch}")
    return None


@on_request(shipped, "merges a pull request", hint="/merge|mergePull")
def _merged_through_api(request: HttpRequest) -> object:
    is_merge = request.method == "PUT" and re.search(r"/(?:pulls|merge_requests)/[^/]+/merge$", request.url)
    return is_merge or re.search(r"\bmergePullRequest ?\(", request.body)


@shipped.on_call(r"\bmerge (?:pull request|merge request|pr)$")
def _merged_through_tool(call: ToolCall) -> Finding:
    return called(call, "merges a pull request")


on_subcommands(bypassed, "merges without the required reviews and checks", {"gh": "pr merge --admin"})


@on_request(bypassed, "removes a branch's protection", hint="(?i)protect|ruleset")
def _protection_removed(request: HttpRequest) -> object:
    if not re.search(r"/branches/.+/protection|/rulesets/|/protected_branches/", request.url):
        return re.search(r"\bdelete(?:BranchProtectionRule|RepositoryRuleset) ?\(", request.body)
    turned_off = (
        r"required_pull_request_reviews\W{1,4}null|required_approving_review_count\W{1,4}0"
        r"|enforcement\W{1,4}(?:disabled|evaluate)"
    )
    # A body must state every part, so one that turns protection on leaves some of them empty.
    turns_on = re.search(r"enforce_admins\W{1,4}true|required_pull_request_reviews\W{1,4}\{", request.body)
    allows_rewrites = re.search(r"allow_force_pushes\W{1,4}true", request.body)
    lifts = allows_rewrites or (not turns_on and re.search(turned_off, request.body))
    return request.method == "DELETE" or (request.method != "GET" and lifts)


@bypassed.on_call(r"\b(?:delete|remove|disable) (?:branch protection|ruleset)|\bunprotect\b")
def _protection_removed_through_tool(call: ToolCall) -> Finding:
    return called(call, "removes a branch's protection")


_OPENED_TO_ALL = {
    "gh": "repo create|new --public, repo edit --visibility=public, gist create|new -p|--public",
    "glab": "repo create -P|--public",
    "hub": "create !-p|--private, gist create --public",
    "aws": "--acl=public-read*",
    "gsutil": "iam ch allUsers:* !-d, acl set public-read",
    "gcloud": "storage buckets add-iam-policy-binding --member=allUsers",
}
_TUNNELS = {
    "ngrok": "http|tcp|tls|start",
    "cloudflared": "--url, tunnel run",
    "lt localtunnel": "-p|--port",
    "tailscale": "funnel *",
    "bore": "local",
    "zrok": "share public",
    "devtunnel": "host",
    "tmole tunnelmole": "*",
    "expo": "start --tunnel",
}
_OPENS_A_PORT, _WHILE_OPEN = (
    "opens a local port to other machines",
    "Whoever has the address can reach it while it runs.",
)
on_subcommands(public, "makes its content public", _OPENED_TO_ALL)
on_subcommands(
    public, _OPENS_A_PORT, _TUNNELS, _WHILE_OPEN, when=lambda command: not _names("^(?:status|reset|off)$", command)
)


@public.on_command("ssh", "autossh", hint=r"-\w{0,8}R")
def _reverse_tunnel(command: Command, place: Place) -> Finding | None:
    options = Options(command.arguments, f"{SSH_OPTIONS} -M", stop_at_operand=True)
    return ran(command, _OPENS_A_PORT, _WHILE_OPEN) if options.has("-R") else None


@on_request(public, "makes a repository public", hint="private|visibility")
def _opened_through_api(request: HttpRequest) -> object:
    is_repository = re.search(r"\brepos(?:/[^/]+/[^/]+)?$|\bprojects(?:/[^/]+)?$", request.url)
    opens = re.search(r"\bprivate\W{1,4}false|\bvisibility\W{1,4}public", request.body)
    return request.method != "GET" and is_repository and opens


@public.on_call(r"\b(?:create|update|edit) repo(?:sitory)?$")
def _opened_through_tool(call: ToolCall) -> Finding | None:
    opens = call.arguments.get("private") is False or call.arguments.get("visibility") == "public"
    return called(call, "makes a repository public") if opens else None
