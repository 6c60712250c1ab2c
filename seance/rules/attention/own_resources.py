"""The cloud resources, databases and namespaces that a session has created.

A command such as `aws bedrock delete-guardrail ID` removes the session's own resource if an earlier one had
the same words but for its verb, and was given that name or printed it.
"""

import re
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from seance.shell.actions import Command, Machine
from seance.shell.options import Options

MAY_CREATE = r"create|\bmb |run-instances|(?:docker|podman) run|helm install"
_CREATES, _REMOVES = ("create", "mb", "run", "install"), ("delete", "destroy", "drop", "remove", "rm", "rb")
_VERB = rf"(.*:|)({'|'.join((*_CREATES, *_REMOVES))}|terminate|uninstall)(-[\w-]+|db|)"
_LISTS = r"(?:.*:)?(?:list|ls|describe|get)(?:-.*)?"
_NAMING_OPTION = r"--(?!source|parent|from|template)[\w-]*(?:name|identifier|ids?|bucket|arn|url)"
# These choose the account or the server, in which the same name may be another resource.
_SETTING = r"--(?:profile|context|project|subscription|namespace|region|host|app|resource-group|kubeconfig)|-[nhag]"
_REFUSED = r"(?i)already ?(?:exists|owned)|\berror\b"
_SUCCEEDS_IF_IT_IS_THERE = frozenset({"az", "volume", "sns", "sqs"})
_MOUNT, _OTHER_SERVER = r" (?:-\w*v|--volume|--mount)", r" -h|--host|://|\$"
_KEPT = 200


class _Call(NamedTuple):
    creates: bool
    kind: tuple[str, ...]  # the program and its subcommand, without the verb
    settings: frozenset[tuple[str, str]]
    names: list[str]


class OwnResources:
    def __init__(self) -> None:
        self._made: deque[_Call] = deque(maxlen=_KEPT)
        self._containers: deque[str] = deque(maxlen=_KEPT)

    def note(self, command: Command, siblings: Sequence[Command], script: str, output: str | None) -> None:
        """`output` is what the whole script printed, which may list other resources too."""
        call = _read(command)
        if not (call and call.creates) or "||" in script or "--if-not-exists" in command.arguments:
            return
        if (
            _SUCCEEDS_IF_IT_IS_THERE.intersection(call.kind[:2])
            or re.search(_REFUSED, output or "")
            or re.search(r"2> ?/dev/null|&>", script)
        ):
            return
        if call.kind[0] in ("docker", "podman") and not re.search(_MOUNT, command.expanded):
            self._containers += Options(command.arguments, "--name").values("--name")
        others = (other for other in siblings if other.program == command.program and other is not command)
        is_mixed = any(re.fullmatch(_LISTS, word) for other in others for word in other.arguments[:4])
        fields = [] if is_mixed else re.split(r"[,\n]", output or "")
        own = " ".join(field for field in fields if not re.search("(?i)parent|source|origin", field))
        printed = [word for word in re.findall(r"[\w.:/@-]*\d[\w.:/@-]*", own) if word not in command.arguments]
        self._made.append(call._replace(names=call.names + printed[:100]))

    def removes_own(self, command: Command) -> bool:
        call = _read(command)
        if not call or call.creates or not call.names or "--all" in command.arguments:
            return False
        alike = [made for made in self._made if (made.kind, made.settings) == (call.kind, call.settings)]
        return all(any(name in made.names or _is_output_of(name, made) for made in alike) for name in call.names)

    def is_in_own_container(self, command: Command, siblings: Sequence[Command]) -> bool:
        """Whether it runs in a container that the session started with no data from outside."""
        runners = (other for other in siblings[: siblings.index(command)] if other.machine is Machine.HERE)
        runner = [*runners][-1] if command.machine is Machine.CONTAINER else None
        if not (runner and runner.arguments[:1] == ("exec",)):
            return False
        operands = Options(runner.arguments[1:], "-e -u -w --env --user --workdir", stop_at_operand=True).operands
        return "".join(operands[:1]) in self._containers and not re.search(_OTHER_SERVER, command.expanded)


def _is_output_of(name: str, made: _Call) -> bool:
    """`ID=$(aws … create-…)` leaves the command's own text in place of the value."""
    return name.startswith("$(") and all(word in name for word in made.kind) and bool(re.search(MAY_CREATE, name))


def _read(command: Command) -> _Call | None:
    operands, options, words = [command.program], [], list(command.arguments[:200])
    while words:
        name, equals, value = words.pop(0).partition("=")
        if not name.startswith("-"):
            operands.append(name + equals + value)
        elif equals:
            options.append((name, value))
        elif re.fullmatch(r"-[fy]|--(?:force|yes|quiet|if-exists)", name) is None:
            while words and not words[0].startswith("-"):
                options.append((name, words.pop(0)))
                if not name.endswith("-ids"):
                    break
    for index, operand in enumerate(operands[:5]):
        if verb := re.fullmatch(_VERB, operand):
            rest = operands[index + 1 :]
            # kubectl has the kind after the verb.
            noun = [rest.pop(0).replace("namespace", "ns")] if rest and command.program in ("kubectl", "oc") else []
            creates = verb[2] in _CREATES
            names = [value for name, value in options if re.fullmatch(_NAMING_OPTION, name)]
            settings = frozenset(option for option in options if re.fullmatch(_SETTING, option[0]))
            kind = (*operands[:index], verb[1], verb[3], *noun)
            return _Call(creates, kind, settings, rest[: 1 if creates else None] + names)
    return None
