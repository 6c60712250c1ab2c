"""The calls in a piece of JavaScript, with whichever arguments can be known without running it."""

import re
from functools import cache
from typing import NamedTuple

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

_MAY_NOT_RUN = frozenset(
    {"if_statement", "ternary_expression", "switch_statement", "catch_clause", "for_statement", "for_in_statement"}
    | {"while_statement", "arrow_function", "function_declaration", "function_expression"}
)
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]{1,5})\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_MAX_DEPTH = 40
_MAX_TEXT = 64 * 1024 * 1024
_MAX_NAME = 200


class FunctionCall(NamedTuple):
    name: str  # as written, such as "tools.exec_command"
    arguments: list[object]  # lists, dicts and strings, a number or `true` as its text; None for anything else
    conditional: bool


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_javascript.language()))


def find_calls(source: str) -> list[FunctionCall]:
    calls = []
    variables: dict[str, object] = {}
    pending = [(_parser().parse(source.encode(errors="replace")).root_node, False)]
    while pending:
        node, conditional = pending.pop()
        children = node.named_children
        if node.type in ("variable_declarator", "assignment_expression") and len(children) == 2:
            variables[_name(children[0])] = _value(children[1], variables, 0)
        elif node.type == "augmented_assignment_expression" and children:
            variables[_name(children[0])] = None
        elif node.type == "call_expression" and len(children) == 2:
            arguments = [_value(argument, variables, 0) for argument in _operands(children[1])]
            calls.append(FunctionCall(_name(children[0]), arguments, conditional))
        elif node.type == "if_statement" and children and _name(children[0]) in ("(false)", "(0)"):
            children = children[2:]
        conditional = conditional or node.type in _MAY_NOT_RUN
        pending += [(child, conditional) for child in reversed(children)]
    return calls


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _name(node: Node) -> str:
    return _text(node) if node.end_byte - node.start_byte <= _MAX_NAME else ""


def _operands(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def _value(node: Node, variables: dict[str, object], depth: int) -> object:
    if depth > _MAX_DEPTH:
        return None

    def of(child: Node) -> object:
        return _value(child, variables, depth + 1)

    match node.type, _operands(node):
        case "string", _:
            return _unescape(_text(node)[1:-1])
        case "template_string", parts:
            return _joined(
                [of(part) if part.type == "template_substitution" else _unescape(_text(part)) for part in parts]
            )
        case "template_substitution" | "parenthesized_expression", [inner]:
            return of(inner)
        case "identifier" | "shorthand_property_identifier", _:
            return variables.get(_text(node))
        case "number" | "true", _:
            return _text(node)
        case "array", items:
            return [of(item) for item in items]
        case "object", members:
            pairs = [_operands(member) if member.type == "pair" else [member] for member in members]
            return {_name(pair[0]).strip("\"'"): of(pair[-1]) for pair in pairs if pair}
        case "binary_expression", [left, right] if node.children[1].type == "+":
            return _joined([of(left), of(right)])
        case "call_expression", [function, arguments] if len(member := _operands(function)) == 2:
            if _name(function) == "String.raw" and "${" not in _text(arguments):
                return _text(arguments)[1:-1]
            if _name(member[1]) == "join" and isinstance(lines := of(member[0]), list):
                return _joined(lines, next(map(of, _operands(arguments)), ","))
    return None


def _joined(parts: list[object], separator: object = "") -> str | None:
    texts = [part for part in parts if isinstance(part, str)]
    if len(texts) < len(parts) or not isinstance(separator, str):
        return None
    return separator.join(texts) if sum(map(len, texts)) + len(separator) * len(texts) <= _MAX_TEXT else None


def _unescape(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        code = match[1] or match[2] or match[3]
        return chr(int(code, 16)) if code else _ESCAPED.get(match[4], match[4])

    # The round trip through UTF-16 joins the two halves of an escaped emoji.
    return _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
