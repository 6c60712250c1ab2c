"""Walking a script's syntax tree in the order that it would run, keeping track of `cd` and variables."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import cache, lru_cache

from tree_sitter import Language, Node, Parser

from seance.shell.actions import Action, Kind, Place, Typed
from seance.shell.conditions import parts_that_may_run
from seance.shell.effects import Effects, Input
from seance.shell.heredocs import PREFIX, Heredoc, lift_heredocs
from seance.shell.screening import may_matter
from seance.shell.words import Words, source_of

# The grammar's error recovery can take time out of all proportion, so a longer script is read in pieces.
_PIECE = 16 * 1024
_PIECES_PARSED, _COST_OF_AN_ERROR = 64, 15
_PLAIN_STRING = re.compile(r"""\\.|'[^']*+'|"(?>(?:[^"\\$`]++|\\.)*)\"""", re.DOTALL)
_MAX_NESTING = 12
_LOOP_PASSES = 8
_NODES_OF_FILES = 5000  # Functions and loops can multiply the work of reading a script.
_LOGICAL_LINE = re.compile(r"""(?>(?:\\.|'[^']*+'|"(?>(?:[^"\\]|\\.)*)"|(?<![^\s;])#[^\n]*+|[^\n])+)""", re.DOTALL)
_STANDS_FOR_ITSELF = re.compile(r"[\w./-]+")  # Most words are like this, and need no expanding.
_REDIRECTS = ("file_redirect", "herestring_redirect")
_OUTPUT_TO_FILE = re.compile(rb"[1&]?>(?!&[12]| ?/dev/(?:std|tty))")
_WORDS = frozenset(
    {"word", "string", "raw_string", "ansi_c_string", "concatenation", "number", "simple_expansion", "expansion"}
    | {"command_substitution", "process_substitution", "command_name"}
)
Files = tuple[tuple[str, str], ...]


def analyse(script: str, cwd: str, place: Place, powershell: bool = False, files: Files = ()) -> Action:
    """The rules, the turn and an alert's context all ask about a command, and share one answer: do not change it.

    `files` has the path and text of those in `Action.runs` that are known.
    """
    is_short = len(script) + sum(len(text) for _, text in files) <= _PIECE
    walk = _walk if is_short else _walk.__wrapped__  # Long ones would take too much memory to keep.
    return walk(script, cwd, place.home, powershell, files)._replace(place=place)


@lru_cache(maxsize=256)
def _walk(script: str, cwd: str, home: str, powershell: bool, files: Files) -> Action:
    walker = _Walker(cwd, place := Place("", home), files)
    walker.run_script(script, powershell)
    effects = walker.effects
    return Action(
        place,
        effects.commands,
        effects.changes,
        effects.understood,
        script,
        effects.code,
        runs=effects.runs,
        remote_changes=effects.remote_changes,
    )


@cache
def bash_parser() -> Parser:
    import tree_sitter_bash  # It is slow to load, and a hook for a routine call parses nothing.

    return Parser(Language(tree_sitter_bash.language()))


class _Walker:
    def __init__(self, cwd: str, place: Place, files: Files) -> None:
        self.effects = Effects(cwd, place, self.run_script, dict(files))
        self._functions: dict[str, Node] = {}  # In a file, a function counts only where it is called.
        self._heredocs: list[Heredoc] = []
        self._words = Words(self.effects.variables, self._substitute)
        self._nesting = 0
        self._loops = 0
        self._nodes_left = _NODES_OF_FILES
        self._pieces_left = _PIECES_PARSED

    def run_script(self, script: str, powershell: bool = False) -> None:
        if self._nesting > _MAX_NESTING:
            self.effects.understood = False
            return
        self._nesting += 1
        for piece in self._pieces(_from_powershell(script) if powershell else lift_heredocs(script, self._heredocs)):
            cwd = self.effects.cwd
            if not self._run_piece(piece):
                self.effects.understood, self.effects.cwd = False, cwd
                self._pieces_left -= _COST_OF_AN_ERROR
                # The grammar's recovery can swallow good lines with the bad one, so each is tried alone too.
                for line in (line for line in _LOGICAL_LINE.findall(piece) if line != piece):
                    self._run_piece(line)
        self._nesting -= 1

    def _run_piece(self, piece: str) -> bool:
        """Walk one piece of a script, and return whether it parsed without an error."""
        root = bash_parser().parse(piece.encode(errors="replace")).root_node
        try:
            self._visit(root, Input())
        except RecursionError:
            return False
        return not root.has_error

    def _pieces(self, script: str) -> Iterator[str]:
        """A script is cut up only if it is long even without its plain strings. Its last piece is always read."""
        start = 0
        is_long = len(script) > _PIECE and len(_PLAIN_STRING.sub("''", script)) > _PIECE
        while is_long and len(script) - start > _PIECE:
            self.effects.understood = False
            limit = start + _PIECE
            end = max(script.rfind(mark, start, limit) for mark in ("\n", ";", "&& ")) + 1
            end = end if end > start + _PIECE // 2 else limit
            if self._pieces_left > 0 and may_matter(piece := script[start:end].lstrip("&")):
                self._pieces_left -= 1
                yield piece
            start = end
        yield script[start:].lstrip("&")

    def _visit(self, node: Node, given: Input, redirects: Sequence[Node] = ()) -> Input:
        """Return what the node would hand on to the next command in a pipeline."""
        kind, children = node.type, node.named_children
        self._nodes_left -= bool(self.effects.file)
        if self.effects.file and self._nodes_left < 0:
            self.effects.understood = False
            return Input()
        if kind == "command":
            return self._command(children, given, redirects)
        if kind == "redirected_statement":
            own = [child for child in children if child.type in _REDIRECTS]
            body = next((child for child in children if child.type not in _REDIRECTS), None)
            return self._visit(body, given, [*own, *redirects]) if body else self._command([], given, own)
        if self.effects.file and self._follow_control(node, given):
            return Input()
        if kind in ("list", "pipeline", "negated_command") and children:
            return self._chain(node, given, redirects)
        if kind in _WORDS:
            self._words.value(node)
        elif kind == "variable_assignment":
            self.effects.variables.update([self._assignment(node)])
        elif kind == "for_statement":
            self._loop(node)
        elif kind == "ERROR":
            self._salvage(children)
        elif kind != "comment":
            return self._group(node, given, redirects)
        return Input()

    def _follow_control(self, node: Node, given: Input) -> bool:
        """Skip the parts of a script file that this run would not reach. Returns whether the node was handled."""
        if node.type == "function_definition":
            self._functions[source_of(node.named_children[0])] = node.named_children[-1]
            return True
        parts = parts_that_may_run(node, self._words)
        if node.type == "while_statement" and b"shift" in (node.text or b""):  # It goes through the arguments.
            parts *= min(self.effects.variables.get("@", "").count("\0"), _LOOP_PASSES)
        if parts == node.named_children:
            return False
        for part in parts:
            self._visit(part, given)
        return True

    def _call(self, name: str, arguments: Sequence[str]) -> None:
        body = self._functions.pop(name)  # It is out of reach meanwhile, since it may call itself.
        with self.effects.given_arguments(arguments):
            self._visit(body, Input())
        self._functions[name] = body

    def _chain(self, node: Node, given: Input, redirects: Sequence[Node]) -> Input:
        """The grammar hangs a chain's last redirect on the whole chain, and nests a long one to the left."""
        parts: list[Node] = []
        first = node
        while first.type == node.type and (
            children := [child for child in first.named_children if child.type != "comment"]
        ):
            first, *rest = children
            parts += reversed(rest)
        *leading, last = [first, *reversed(parts)] if first.type != node.type or parts else [None]
        for part in filter(None, leading):
            with self.effects.capturing(node.type == "pipeline"):
                output = self._visit(part, given)
            given = output if node.type == "pipeline" else Input()
        return self._visit(last, given, redirects) if last else Input()

    def _group(self, node: Node, given: Input, redirects: Sequence[Node]) -> Input:
        is_piped = node.parent is not None and node.parent.type == "pipeline"
        is_subshell = is_piped or node.type in ("subshell", "command_substitution", "process_substitution")
        with (
            self.effects.subshell() if is_subshell else nullcontext(),
            self.effects.capturing(_takes_output(redirects)),
        ):
            outputs = [self._visit(child, given) for child in node.named_children]
        texts = [output.text for output in outputs if output.text is not None]
        result = Input("".join(texts) if texts else None, source=outputs[-1].source if outputs else None)
        for kind, target in self._redirections(redirects, given, [])[1]:
            self.effects.write(kind, target, result.text)
        return result

    def _substitute(self, node: Node) -> str | None:
        with self.effects.capturing():
            return self._group(node, Input(), ()).text

    def _loop(self, node: Node) -> None:
        variable, body = node.child_by_field_name("variable"), node.child_by_field_name("body")
        values = [field for value in node.children_by_field_name("value") for field in self._words.fields(value)]
        self._loops += 1
        for value in values[: _LOOP_PASSES if self._loops == 1 else 1] or ["$@"]:
            if variable and body:
                self.effects.variables[source_of(variable)] = value
                self._visit(body, Input())
        self._loops -= 1

    def _salvage(self, children: list[Node]) -> None:
        """Where the grammar gave up, loose words on one line are still a command."""
        loose: list[Node] = []
        for child in [*children, None]:
            is_word = child is not None and (child.type in _WORDS or child.type in _REDIRECTS)
            if loose and not (child and is_word and child.start_point.row == loose[-1].end_point.row):
                self._command(loose, Input(), ())
                loose = []
            if child and is_word:
                loose.append(child)
            elif child:
                self._visit(child, Input())

    def _assignment(self, node: Node) -> tuple[str, str]:
        name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        return source_of(name) if name else "", self._words.value(value) if value else ""

    def _command(self, children: list[Node], given: Input, redirects: Sequence[Node]) -> Input:
        words: list[str] = []
        typed: list[str] = []
        inherited: list[str] = []
        own: list[Node] = []
        assigned: dict[str, str] = {}
        for child in children:
            if (node_type := child.type) == "variable_assignment":
                assigned.update([self._assignment(child)])
            elif node_type in _REDIRECTS:
                own.append(child)
            elif node_type in ("subshell", "ERROR"):
                self._visit(child, Input())
            elif node_type != "comment":
                word = child.children[0] if node_type == "command_name" and child.child_count == 1 else child
                source = source_of(child)
                fields = [source] if _STANDS_FOR_ITSELF.fullmatch(source) else self._words.fields(word)
                words += fields
                # A word that held a heredoc is quoted by its value, since the heredoc has been lifted out of it.
                typed.append(shlex.join(fields) if PREFIX in source else source)
                if "$" in source:
                    inherited += self._words.inherited(child)
        before_redirects = len(words)
        redirects = [*own, *redirects]
        given, targets = self._redirections(redirects, given, words)
        cwd = self.effects.cwd
        if words and words[0] in self._functions:
            self._call(words[0], words[1:])
        with self.effects.capturing(_takes_output(redirects)):
            output = self.effects.execute(
                words, given, assigned, Typed((*typed, *words[before_redirects:]), tuple(inherited))
            )
        for kind, target in targets:
            self.effects.write(kind, target, output.text, cwd, output.source)
        return Input(source=output.source) if targets else output

    def _redirections(
        self, redirects: Sequence[Node], given: Input, words: list[str]
    ) -> tuple[Input, list[tuple[Kind, str]]]:
        """The input after redirection, and the files written. Words that follow a target are added to `words`."""
        targets = []
        for redirect in redirects:
            operator = next((child.type for child in redirect.children if not child.is_named), "")
            operands = [child for child in redirect.named_children if child.type != "file_descriptor"]
            target, *rest = [self._words.value(child) for child in operands] or [""]
            words += rest
            if operator == "<<<":
                given = Input(target)
            elif operator == "<" and target.startswith(PREFIX):
                given = Input(self._heredoc(target.removeprefix(PREFIX)))
            elif operator == "<":
                given = Input(self.effects.read_file(target), target)
            elif ">" in operator and target and not (operator.endswith(("&", "-")) and re.fullmatch(r"[\d-]+", target)):
                targets.append((Kind.APPEND if ">>" in operator else Kind.WRITE, target))
        return given, targets

    def _heredoc(self, number: str) -> str:
        if not (number.isascii() and number.isdigit() and len(number) < 9 and int(number) < len(self._heredocs)):
            return ""
        body, expands = self._heredocs[int(number)]
        if expands:
            for match in re.finditer(r"(?<!\\)(?:\$\(([^()\n]{1,2000}+)\)|`([^`\n]{1,2000}+)`)", body):
                with self.effects.subshell(), self.effects.capturing():
                    self.run_script(match[1] or match[2])
        return body


def _takes_output(redirects: Sequence[Node]) -> bool:
    """Whether one of these sends standard output to a file."""
    return any(_OUTPUT_TO_FILE.match(redirect.text or b"") for redirect in redirects)


def _from_powershell(script: str) -> str:
    """Rewrite PowerShell so that the Bash grammar can read its cmdlets and their arguments."""
    script = script.replace("\\", "/").replace("`\n", " ")
    return re.sub(
        r"(?i)\$env:(\w+)", lambda match: "$HOME" if match[1].upper() == "USERPROFILE" else f"${match[1]}", script
    )
