"""The parts of a script that its arguments rule out, so that `./dev.sh build` is not judged by its `reset` branch."""

from fnmatch import fnmatchcase

from tree_sitter import Node

from seance.shell.words import Words, source_of

_CLAUSES = ("elif_clause", "else_clause")


def parts_that_may_run(node: Node, words: Words) -> list[Node]:
    """Of a `case`, an `if` or a list. Where a condition is not known, every side of it may run."""
    children = node.named_children
    if node.type == "case_statement" and children and "$" not in (value := words.value(children[0])):
        items = (item for item in children[1:] if item.type == "case_item")
        return next(([item] for item in items if _selects(item, value, words)), [])
    if node.type in ("if_statement", "elif_clause") and children:
        clauses = [child for child in children if child.type in _CLAUSES]
        holds = _holds(children[0], words)
        if holds is None:
            return children
        if holds:
            return [child for child in children if child not in clauses]
        chosen = next((index for index, clause in enumerate(clauses) if _is_taken(clause, words)), len(clauses))
        return clauses[: chosen + 1]
    if node.type == "list" and len(children) == 2:
        return children[:1] if _holds(children[0], words) is (node.children[1].type == "||") else children
    return children


def _selects(item: Node, value: str, words: Words) -> bool:
    patterns = map(words.value, item.children_by_field_name("value"))
    return any("$" in pattern or fnmatchcase(value, pattern) for pattern in patterns)


def _is_taken(clause: Node, words: Words) -> bool:
    return clause.type == "elif_clause" and bool(_holds(clause.named_children[0], words))


def _holds(condition: Node, words: Words) -> bool | None:
    """The result is None unless it compares texts that are known."""
    if condition.type != "test_command" or condition.named_child_count != 1:
        return None
    parts = condition.named_children[0].children
    texts = [words.value(part) if part.is_named else source_of(part) for part in parts]
    match [] if any("$" in text for text in texts) else texts:
        case left, "=" | "==" | "-eq", right:
            return fnmatchcase(left, right)
        case left, "!=" | "-ne", right:
            return not fnmatchcase(left, right)
        case "-n" | "-z" as operator, text:
            return bool(text) == (operator == "-n")
    return None
