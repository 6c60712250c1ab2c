"""Code that a command hands to an interpreter, translated into the commands and changes that it amounts to."""

import ast
import re
import shlex
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from seance.shell.actions import MKTEMP, FileChange, Kind
from seance.shell.launchers import PYTHON_LAUNCHERS
from seance.shell.screening import screen_in

CODE_OPTIONS = "-c -e -E -r -p --eval --print"
_JAVASCRIPT_RUNNERS = ("node", "bun", "deno", "tsx", "ts-node", "vite-node")
_OTHER_INTERPRETERS = ("ruby", "perl", "php")
_STDIN_READERS = "|".join(("python", "pypy", *_JAVASCRIPT_RUNNERS))
# Code comes in an option, in a heredoc, or through a pipe that stands before the interpreter.
_GIVEN_CODE = rf"\s-\w{{0,8}}[ceErp]|--eval|--print|eval\s|<<|\A[^|]*+\|(?is:.*(?:{_STDIN_READERS}))"
screen_in(("python", "pypy"), hint=_GIVEN_CODE, any_version=True)
screen_in(_JAVASCRIPT_RUNNERS, hint=_GIVEN_CODE)
screen_in(_OTHER_INTERPRETERS)
screen_in(PYTHON_LAUNCHERS, hint=r"\s-(?![\w-])")  # `uv run -` reads Python from its input.

_SHELL_CALLS = re.compile(
    r"(?:^|\.)(?:system|popen|execSync|spawnSync|execFileSync|getoutput|check_call|check_output|Popen)$"
    r"|^(?:subprocess|sp)\.(?:run|call)$|(?:^|child_process['\")]*\.|^cp\.)(?:exec|spawn)$"
)
_HTTP_CALLS = re.compile(
    r"(?:^|\.)(?:urlopen|urlretrieve|Request|fetch|axios|HTTPS?Connection)$"
    r"|(?:requests|httpx|axios|https?|session|client)['\"()]*\.(?:get|post|put|patch|delete|head|request|stream)$"
)
_OTHER_LANGUAGES = re.compile(
    r"(?P<remove>rm_rf?|remove_tree|rmtree)\W{1,3}(?P<path>[^\"')]{1,300})"
    r"|(?:Net::HTTP|URI\.open|LWP|HTTP::Tiny|file_get_contents|curl_init)[^\n]{0,200}?(?P<url>https?://[^\s\"')]{1,300})"
    r"|\b(?:system|exec|shell_exec)\W{1,3}(?P<script>[^\"']{1,2000})"
)
_FILE_METHODS = {
    **dict.fromkeys(("write_text", "write_bytes", "writeFile", "writeFileSync", "writeTextFile"), Kind.WRITE),
    **dict.fromkeys(("appendFile", "appendFileSync"), Kind.APPEND),
    **dict.fromkeys(("unlink", "unlinkSync", "rmSync"), Kind.DELETE),
}
_COPIES_AND_MOVES = ("copy", "copy2", "copyfile", "copyFileSync", "move", "rename", "renameSync")
_SQL_METHODS = (
    *("execute", "executescript", "exec", "query", "run", "prepare", "raw", "unsafe", "sql", "text"),
    *("exec_driver_sql", "execute_sql", "$executeRaw", "$executeRawUnsafe", "$queryRaw", "$queryRawUnsafe"),
)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_LONGEST_STRING = 256 * 1024
_UNKNOWN = "$UNKNOWN"


class Equivalent(NamedTuple):
    """A shell script that does what one call does."""

    script: str
    source: str


class _ScriptCall(NamedTuple):
    name: str
    arguments: list[object]
    keywords: dict[str, object]
    receiver: object = None
    node: ast.Call | None = None

    @property
    def text(self) -> str:
        """The call as an alert quotes it."""
        if self.node:
            return ast.unparse(self.node)
        return f"{self.name}({', '.join(repr(given) for given in self.arguments if isinstance(given, str | list))})"


def language_of(program: str) -> str | None:
    if re.fullmatch(r"(?:python|pypy)[\d.]*", program):
        return "python"
    if program in _JAVASCRIPT_RUNNERS:
        return "javascript"
    return program if program in _OTHER_INTERPRETERS else None


def reachable_part(language: str, code: str) -> str:
    """A Python file without the functions and classes that it never uses, such as a server's routes."""
    if language != "python" or not (tree := _python_tree(code)):
        return code
    unused = {node.name: node for node in tree.body if isinstance(node, _DEFINITIONS)}
    used = [node for node in tree.body if not isinstance(node, _DEFINITIONS)]
    for node in used:
        names = [inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)]
        used += [unused.pop(name) for name in names if name in unused]
    lines = code.split("\n")
    for node in unused.values():
        first = min(inner.lineno for inner in (node, *node.decorator_list)) - 1
        lines[first : node.end_lineno] = [""] * len(lines[first : node.end_lineno])
    return "\n".join(lines)


def read_code(language: str, code: str) -> Iterator[Equivalent | FileChange]:
    if language == "python":
        calls = _python_calls(code)
    elif language == "javascript":
        calls = _javascript_calls(code)
    else:
        for match in _OTHER_LANGUAGES.finditer(code):
            words = ["rm", "-r", match["path"]] if match["remove"] else ["curl", match["url"] or ""]
            yield Equivalent(match["script"] or shlex.join(words), match[0])
        return
    replaced = [call.arguments for call in calls if call.name.endswith(".replace") and len(call.arguments) >= 2]
    edit = tuple("\n".join(side for pair in replaced if isinstance(side := pair[index], str)) for index in (0, 1))
    reads_files = any(re.search(r"(?:^open|read_\w+|readFile\w*|createReadStream)$", call.name) for call in calls)
    opened = (call.arguments[0] for call in calls if call.name.endswith(("connect", "Database")) and call.arguments)
    database = next((name for name in opened if isinstance(name, str)), _UNKNOWN)
    for call in calls:
        if script := _equivalent(call, reads_files, database):
            yield Equivalent(script, call.text)
        elif change := _file_change(call):
            # Code that writes text it has computed is, as a rule, editing what it read.
            computed = change.kind is Kind.WRITE and not change.new and replaced
            yield change._replace(kind=Kind.EDIT, old=edit[0], new=edit[1]) if computed else change


def _equivalent(call: _ScriptCall, reads_files: bool, database: str) -> str | None:
    method = call.name.rpartition(".")[2]
    first = call.arguments[0] if call.arguments else None
    subject = first if isinstance(first, str) else _UNKNOWN
    if method in ("rmtree", "rimraf", "rimrafSync", "removeSync") or (
        call.keywords.get("recursive") and method.startswith(("rm", "remove"))
    ):
        return shlex.join(["rm", "-r", subject])
    if _SHELL_CALLS.search(call.name):
        words = [word for part in call.arguments[:2] for word in (part if isinstance(part, list) else [part])]
        is_argv = any(isinstance(part, list) for part in call.arguments[:2])
        return shlex.join(word if isinstance(word, str) else _UNKNOWN for word in words) if is_argv else subject
    if _HTTP_CALLS.search(call.name):
        texts = [argument for argument in (*call.arguments, call.keywords.get("url")) if isinstance(argument, str)]
        url = next((text for text in texts if "://" in text), subject if method.endswith("Connection") else None)
        sends = method in ("post", "put", "patch") or {"data", "files", "body"}.intersection(call.keywords)
        return url and shlex.join(["curl", url, *(["-d", "@file"] if sends and reads_files else [])])
    if method in ("chmod", "chmodSync") and isinstance(mode := next(reversed(call.arguments), None), int | str):
        return shlex.join(["chmod", f"{mode:o}" if isinstance(mode, int) else mode.removeprefix("0o"), subject])
    if method in _SQL_METHODS and isinstance(first, str):
        return shlex.join(["psql", database, "-c", first])
    if method in _COPIES_AND_MOVES and len(call.arguments) == 2:
        paths = [path if isinstance(path, str) else _UNKNOWN for path in call.arguments]
        return shlex.join(["cp" if method.startswith("copy") else "mv", *paths])
    return None


def _file_change(call: _ScriptCall) -> FileChange | None:
    method = call.name.rpartition(".")[2]
    path, second, *_ = [*(argument if isinstance(argument, str) else "" for argument in call.arguments), "", ""]
    if isinstance(call.receiver, str) and method in ("write_text", "write_bytes", "unlink", "open", "write"):
        path, second = call.receiver, path
    if method == "open":
        mode = str(call.keywords.get("mode") or second)
        kind = Kind.APPEND if "a" in mode else Kind.WRITE if "w" in mode or "x" in mode else None
        return FileChange(kind, path) if kind and path and len(mode) <= 3 else None
    kind = Kind.DELETE if call.name == "os.remove" else _FILE_METHODS.get(method)
    if method == "write" and isinstance(call.receiver, str):
        kind = Kind.APPEND  # The call to `open` has already counted as the write.
    return FileChange(kind, path, new=second) if kind and path else None


def _javascript_calls(code: str) -> list[_ScriptCall]:
    from seance.shell.javascript import find_calls

    return [
        _ScriptCall(call.name, call.arguments, next((item for item in call.arguments if isinstance(item, dict)), {}))
        for call in find_calls(code)
    ]


def _python_tree(code: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, MemoryError):  # Python would not have run it either.
        return None


def _python_calls(code: str) -> list[_ScriptCall]:
    reader = _PythonReader()
    if tree := _python_tree(code):
        reader.visit(tree)
    return reader.calls


class _PythonReader(ast.NodeVisitor):
    """The reader collects calls in source order. A `Path` or an open file counts as the string that names it."""

    def __init__(self) -> None:
        self.calls: list[_ScriptCall] = []
        self._variables: dict[str, object] = {}

    def visit_Constant(self, node: ast.expr) -> None:
        """Most nodes are constants or names. They hold no call, and looking inside them is slow."""

    visit_Name = visit_Constant  # noqa: N815 - `NodeVisitor` chooses the name

    def visit_Assign(self, node: ast.Assign) -> None:
        self.visit(node.value)
        self._bind(node.targets[0], node.value)

    def visit_withitem(self, node: ast.withitem) -> None:
        self.visit(node.context_expr)
        self._bind(node.optional_vars, node.context_expr)

    def visit_Call(self, node: ast.Call) -> None:
        self.generic_visit(node)
        keywords = {keyword.arg or "": self._value(keyword.value) for keyword in node.keywords}
        receiver = self._value(node.func.value) if isinstance(node.func, ast.Attribute) else None
        self.calls.append(
            _ScriptCall(_dotted(node.func), [self._value(argument) for argument in node.args], keywords, receiver, node)
        )

    def _bind(self, target: ast.expr | None, value: ast.expr) -> None:
        if isinstance(target, ast.Name):
            self._variables[target.id] = self._value(value)

    def _value(self, node: ast.expr) -> object:
        match node:
            case ast.Constant(value=value):
                return value
            case ast.Name(id=name):
                return self._variables.get(name)
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return [self._value(item) for item in items]
            case ast.JoinedStr(values=parts):
                return self._join("", [part.value if isinstance(part, ast.FormattedValue) else part for part in parts])
            case ast.BinOp(left=left, op=ast.Div() | ast.Add() as operator, right=right):
                return self._join("/" if isinstance(operator, ast.Div) else "", [left, right])
            case ast.Call(func=function, args=arguments):
                name = _dotted(function)
                if name.endswith(("mkdtemp", "gettempdir", "TemporaryDirectory", "Path.home")):
                    return "~" if name.endswith("home") else f"/tmp/{MKTEMP}"
                keeps_path = name.endswith((".expanduser", ".resolve", ".open")) and not name.startswith("os.")
                if keeps_path and isinstance(function, ast.Attribute):
                    return self._value(function.value)
                if arguments and re.search(r"(?:Path|^str|^open|path\.(?:join|expanduser|abspath))$", name):
                    return self._join("/", arguments[:1] if name == "open" else arguments)
        return None

    def _join(self, separator: str, parts: list[ast.expr]) -> str:
        texts = (value if isinstance(value := self._value(part), str) else _UNKNOWN for part in parts)
        return separator.join(texts)[:_LONGEST_STRING]


def _dotted(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else _dotted(node.func) + "()" if isinstance(node, ast.Call) else ""
