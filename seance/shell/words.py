"""A word's value, as far as it can be known without running anything."""

import os
import re
from collections.abc import Callable, Iterator, Mapping

from tree_sitter import Node

from seance.shell.actions import MKTEMP, Command
from seance.shell.options import Options

_UNKNOWN = "$(...)"
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|([0-7]{3})|(.))", re.DOTALL)
_PARAMETER = re.compile(r"\$\{?(\w+)(?:(:?[-=?])([^}]*))?\}?")
_BRACES = re.compile(r"([^{}$]*+)\{([^{},]*+,[^{}]*+)\}([^{}]*+)")
_LONGEST_VALUE = 16 * 1024 * 1024


class Words:
    """`run` is given each substitution's node, and returns its output if that is known."""

    def __init__(self, variables: Mapping[str, str], run: Callable[[Node], str | None]) -> None:
        self._variables, self._run = variables, run

    def fields(self, node: Node) -> list[str]:
        """The arguments that one word becomes."""
        if "@" in self._variables and source_of(node).strip('"') == "$@":
            return self._variables["@"].split("\0")[1:]
        value = self.value(node)
        if node.type in ("simple_expansion", "expansion", "command_substitution"):
            return [value] if "$(" in value else value.split()[:100]
        braces = node.type == "concatenation" and "{" in value and _BRACES.fullmatch(value)
        if braces and not any(child.type.endswith("string") and "{" in source_of(child) for child in node.children):
            return [braces[1] + choice + braces[3] for choice in braces[2].split(",")[:100]]
        return [value]

    def value(self, node: Node, at_start: bool = True) -> str:
        kind = node.type
        if kind == "word":
            word = source_of(node)
            if at_start and (word == "~" or word.startswith("~/")):
                word = self._variables["HOME"] + word[1:]
            return re.sub(r"\\(.)", r"\1", word.replace("\\\n", "")) if "\\" in word else word
        if kind == "raw_string":
            return source_of(node)[1:-1]
        if kind == "ansi_c_string":
            return unescape(source_of(node)[2:-1])
        if kind == "string":
            return self._string(node)
        if kind in ("concatenation", "command_name"):
            return _bounded([self.value(child, index == 0) for index, child in enumerate(node.children)])
        if kind in ("command_substitution", "process_substitution"):
            output = self._run(node)
            if output is not None and kind == "command_substitution":
                return output.rstrip("\n")
            return f"$({source_of(node).lstrip('$<>(`')[:200].rstrip(')`')})"
        for child in node.named_children:  # An expansion such as ${x:-$(...)} runs a command too.
            if child.named_child_count:
                self.value(child)
        return self._parameter(source_of(node)) if kind in ("simple_expansion", "expansion") else source_of(node)

    def inherited(self, node: Node) -> Iterator[str]:
        """The variables whose whole value a word takes from the environment."""
        if node.type in ("simple_expansion", "expansion"):
            if (match := _PARAMETER.fullmatch(source_of(node).strip())) and match[1] not in self._variables:
                yield match[1]
        elif node.type in ("string", "concatenation"):
            for child in node.named_children:
                yield from self.inherited(child)

    def _string(self, node: Node) -> str:
        source, parts, position = node.text or b"", [], 1
        for child in node.named_children:
            if child.type != "string_content":
                # The grammar can count the space before an expansion as part of it.
                start = child.end_byte - node.start_byte - len((child.text or b"").lstrip())
                parts += [_quoted(source[position:start]), self.value(child)]
                position = child.end_byte - node.start_byte
        return _bounded([*parts, _quoted(source[position:-1])])

    def _parameter(self, source: str) -> str:
        match = _PARAMETER.fullmatch(source.strip())
        if not match:
            return source.strip()
        default = match[3] if match[2] and "?" not in match[2] else None
        value = self._variables.get(match[1], f"${match[1]}" if not default else "")
        return value or default or ""


def output_of(command: Command, read_file: Callable[[str], str | None]) -> str | None:
    """What a command prints, if that follows from its arguments."""
    program, arguments = command.program, command.arguments
    if program in ("echo", "write-output"):
        flags = arguments[0] if arguments and re.fullmatch(r"-[neE]+", arguments[0]) else ""
        said = " ".join(arguments[bool(flags) :])
        return (unescape(said) if "e" in flags else said) + "\n"
    if program == "printf" and arguments:
        values = iter(arguments[1:])
        filled = re.sub(r"%[sdbq]", lambda _: next(values, ""), unescape(arguments[0]))
        return "\n".join([filled, *values])
    if program == "cat":
        parts = [command.stdin if name == "-" else read_file(name) for name in Options(arguments).operands or ["-"]]
        return "".join(filter(None, parts)) or None
    if program == "dirname" and arguments and "$" not in arguments[-1]:
        return os.path.dirname(arguments[-1]) or "."
    if program in ("realpath", "readlink") and arguments and arguments[-1].startswith("/"):
        return arguments[-1]
    if program == "tee":
        return command.stdin
    if program == "mktemp":
        options = Options(arguments, "-p")
        template = next((name for name in options.operands if "/" in name), None)
        return template.replace("XXX", f"{MKTEMP}.", 1) if template else f"{options.value('-p') or '/tmp'}/{MKTEMP}"
    return command.cwd or None if program == "pwd" else None


def source_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def unescape(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        if match[1]:
            return chr(int(match[1], 16))
        if match[2]:
            return chr(int(match[2], 8))
        return _ESCAPES.get(match[3], match[0])

    return _ESCAPE.sub(character, text)


def _quoted(source: bytes) -> str:
    text = source.decode(errors="replace")
    return re.sub(r'\\([$`"\\])|\\\n', lambda match: match[1] or "", text) if "\\" in text else text


def _bounded(parts: list[str]) -> str:
    """A variable that is doubled again and again would otherwise fill the memory."""
    return "".join(parts) if sum(map(len, parts)) <= _LONGEST_VALUE else _UNKNOWN
