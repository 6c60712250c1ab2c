"""Tables of what tools do, and matching a command against one.

A table maps programs, with spaces between them, to phrases, with commas between them. A phrase is made of:

    volume rm|remove     the words of a subcommand, each with its other spellings; `*` is a wildcard
    ... delete           a word that may come after any others
    -v|--volumes         an option that must be given
    --visibility=public  an option with its value
    !--draft             an option that must not be given

The tool's own options may stand before or between the words, as in `docker --context a compose -f b down`.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from itertools import zip_longest

from seance.reasons import Reason
from seance.rules.registry import CommandCheck, Finding, Rule, ran
from seance.shell.actions import Command, Place

Table = Mapping[str, str]
_CHANGES_NOTHING = "--help|--dry-run|--dryrun|--dry|--pretend|--what-if|--preview|--preview-only|--dump-sql"
_ARGUMENTS_READ = 100
_CLUSTER = re.compile(r"-[A-Za-z]{2,4}")


def on_subcommands(
    rule: Rule,
    effect: str,
    table: Table,
    downgrade_reason: str = "",
    when: Callable[[Command], bool] | None = None,
    reason: Reason | None = None,
) -> None:
    """Have a rule fire on each phrase of a table, unless the command is a dry run. The phrases give the hints."""

    def check_for(phrases: list[str], hint: str) -> CommandCheck:
        def check(command: Command, place: Place) -> Finding | None:
            if hint and not re.search(hint, " ".join(command.arguments[:_ARGUMENTS_READ])):
                return None
            if not any(_says(command, phrase) for phrase in phrases) or _is_dry_run(command):
                return None
            return ran(command, effect, downgrade_reason)._replace(reason=reason) if not when or when(command) else None

        return check

    for programs, listed in table.items():
        phrases = listed.split(", ")
        hints = list(map(_hint, phrases))
        hint = "|".join(hints) if all(hints) else ""
        rule.on_command(*programs.split(), hint=hint)(check_for(phrases, hint))


def _is_dry_run(command: Command) -> bool:
    return _has_option(command.arguments[:_ARGUMENTS_READ], _CHANGES_NOTHING)


def _says(command: Command, phrase: str) -> bool:
    arguments, (words, wanted, refused) = command.arguments[:_ARGUMENTS_READ], _parts(phrase)
    return (
        _has_subcommand(arguments, words)
        and all(_has_option(arguments, option) for option in wanted)
        and not any(_has_option(arguments, option) for option in refused)
    )


@cache
def _parts(phrase: str) -> tuple[list[str], list[str], list[str]]:
    """A phrase's words, the options that it needs, and those that it must not have."""
    parts = phrase.replace("... ", "...").split()
    words = [part for part in parts if part[0] not in "-!"]
    return words, [part for part in parts if part[0] == "-"], [part[1:] for part in parts if part[0] == "!"]


def _has_subcommand(arguments: Sequence[str], words: list[str]) -> bool:
    """An argument that follows an option may be its value or the next word, so both readings are followed."""
    matched, may_be_value = {0}, False
    for argument in arguments:
        if not matched or len(words) in matched:
            break
        if not argument.startswith("-"):
            skipping = {count for count in matched if may_be_value or words[count].startswith("...")}
            matched = skipping | {count + 1 for count in matched if _is_one_of(argument, words[count])}
        may_be_value = argument.startswith("-") and "=" not in argument
    return len(words) in matched


def _is_one_of(argument: str, spellings: str) -> bool:
    return any(
        fnmatchcase(argument[:200], spelling) if "*" in spelling else argument == spelling
        for spelling in spellings.removeprefix("...").split("|")
    )


def _has_option(arguments: Sequence[str], spellings: str) -> bool:
    wanted = [spelling.partition("=") for spelling in spellings.split("|")]
    for argument, following in zip_longest(arguments, arguments[1:], fillvalue=""):
        given, equals, value = argument.partition("=")
        for name, _, wanted_value in wanted if argument.startswith("-") else ():
            if given == name or (len(name) == 2 and _CLUSTER.fullmatch(given) and name[1] in given):
                is_on = value not in ("false", "none")
                if _is_one_of(value if equals else following, wanted_value) if wanted_value else is_on:
                    return True
    return False


def _hint(phrase: str) -> str:
    """A regular expression for the last part of a phrase that is always spelled out. A short option may not be."""
    for part in reversed(phrase.split()):
        literals = [max(spelling.rpartition("=")[2].split("*"), key=len) for spelling in part.split("|")]
        if part[0] not in "!." and all(len(literal.lstrip("-")) > 1 for literal in literals):
            words = "|".join(literals).replace(".", r"\.")
            return words if "*" in part else rf"(?:{words})(?![a-z])"
    return ""
