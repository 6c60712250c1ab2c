import json
import os
import sys

import click

from seance.alerts import Severity
from seance.cli.common import json_option
from seance.events import RUN_COMMAND, Step
from seance.outputs.terminal import RED, YELLOW, Paint
from seance.rules import RULES, Rule
from seance.rules.actions import Place
from seance.rules.engine import action_of, evaluate
from seance.settings import Settings
from seance.text import clean
from seance.watcher.configuration import checked_settings


@click.group(invoke_without_command=True, epilog="Example: seance-monitor rules check 'git push --force'")
@json_option
@click.option("--markdown", is_flag=True, help="Print the table that stands in docs/rules.md.")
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
                    {"rule": r.id, "severity": _severity(r, settings), "title": r.did, "fires_on": r.fires_on}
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
def check_command(shell_command: str, project: str) -> None:
    """Show what would fire on a shell command, and why. The command is not run."""
    action = action_of([Step("", RUN_COMMAND, command=shell_command)], Place.of(os.path.abspath(project)))
    hits, paint = evaluate(action, shell_command, checked_settings().rules), Paint(sys.stdout)
    for hit in hits:
        heading = f"{hit.rule.id} ({hit.severity}): {hit.rule.did}"
        print(paint(f"[!] {heading}", RED) if hit.severity == Severity.CRITICAL else paint(f"[-] {heading}", YELLOW))
        print(f"    {clean(hit.finding.what)} {hit.finding.mild or hit.rule.why}")
    if not hits:
        print("No rule fires.")
    if not action.understood:
        print("The command parsed only in part, and was checked as far as it did.")
