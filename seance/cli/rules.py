import json
import os
import sys

import click

from seance.alerts import Severity
from seance.cli.common import json_option
from seance.configuration import checked_settings
from seance.events import RUN_COMMAND, Step
from seance.reports.terminal import RED, YELLOW, Paint
from seance.rules import RULES, Rule
from seance.rules.attention.default import at_first_sight
from seance.rules.engine import Hit, action_of, evaluate
from seance.settings import Settings
from seance.shell.actions import Place, without_stand_in
from seance.text import clean, clean_name


@click.group(invoke_without_command=True, epilog="Example: seance-monitor rules check 'git push --force'")
@json_option
@click.option("--markdown", is_flag=True, help="Print a table in Markdown.")
@click.pass_context
def command(ctx: click.Context, as_json: bool, markdown: bool) -> None:
    """List the rules, with the severity that your settings give each."""
    if ctx.invoked_subcommand:
        return
    settings, paint = checked_settings(), Paint(sys.stdout)
    rules = sorted(RULES.values(), key=lambda rule: (rule.severity, rule.id))
    if markdown:
        print("| Rule | Severity | Fires on |\n|---|---|---|")
        print(*(f"| `{rule.id}` | {rule.severity} | {rule.fires_on} |" for rule in rules), sep="\n")
    elif as_json:
        print(
            json.dumps(
                [
                    {"rule": r.id, "severity": _severity(r, settings), "title": r.past_title, "fires_on": r.fires_on}
                    for r in rules
                ],
                indent=2,
            )
        )
    else:
        for rule in rules:
            severity = _severity(rule, settings)
            print(f"{rule.id} ({paint(severity, RED if severity == Severity.CRITICAL else YELLOW)})")
            print(click.wrap_text(rule.fires_on, 96, "    ", "    "))


def _severity(rule: Rule, settings: Settings) -> str:
    own = next((setting for setting in settings.rules if setting.rule == rule.id and not setting.project), None)
    return "off" if own and own.enabled is False else (own and own.severity) or rule.severity


@command.command("check", epilog="Example: seance-monitor rules check 'rm -rf src && git commit -n'")
@click.argument("shell_command", metavar="COMMAND")
@click.option("--project", type=click.Path(), default=".", help="Judge it as if run in this folder.")
@json_option
@click.option("--fail-on-alert", is_flag=True, help="Exit with 1 if a critical rule fires.")
def check_command(shell_command: str, project: str, as_json: bool, fail_on_alert: bool) -> None:
    """Show what would fire on a shell command, and why. The command is not run.

    There is no session to go by, so the guard may pass a command that is listed here.
    """
    action = action_of([Step("", RUN_COMMAND, command=shell_command)], Place.of(os.path.abspath(project)))
    hits, paint = evaluate(action, shell_command, checked_settings().rules), Paint(sys.stdout)
    if as_json:
        print(json.dumps([_fields(hit) for hit in hits], indent=2))
    else:
        for hit in hits:
            mark, colour = ("[!]", RED) if hit.severity == Severity.CRITICAL else ("[-]", YELLOW)
            print(paint(f"{mark} {hit.rule.id} ({hit.severity}): {hit.rule.past_title}", colour))
            print(f"    {_fields(hit)['detail']}")
        if not hits:
            print("No rule fires.")
    if not action.understood:
        print(
            "The command parsed only in part, and was checked as far as it did.", file=sys.stderr if as_json else None
        )
    if fail_on_alert and any(hit.severity == Severity.CRITICAL for hit in hits):
        sys.exit(1)


def _fields(hit: Hit) -> dict[str, str | None]:
    reason = at_first_sight(hit.rule, hit.severity, hit.finding)
    return {
        "rule": hit.rule.id,
        "severity": hit.severity,
        "title": hit.rule.past_title,
        "detail": f"{clean(hit.finding.what)} {hit.finding.downgrade_reason or hit.rule.why}",
        "path": clean_name(without_stand_in(hit.path)) or None,
        "attention": reason.attention,
        "because": reason.sentence,
    }
