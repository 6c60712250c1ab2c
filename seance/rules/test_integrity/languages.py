"""What tests, checks and skips look like in each language."""

import os
import re
from functools import cached_property

_TEST_FILE_IN_OUTPUT = r"(?:test_|tests?/)[\w/-]{1,100}+\.\w|[._](?:test|spec)\.\w|Tests?[.:]\w"


class Language:
    """`skip_hints` are literals, one of which is in every skip. Looking for those first is far quicker."""

    def __init__(
        self, *, comment: str, strings: str, checks: list[str], skips: list[str], skip_hints: str, name: str
    ) -> None:
        self._text, self._checks, self._skips = f"(?=[#/\"'`])(?:({comment})|{strings}|{_DOUBLE})", checks, skips
        self.skip_hints = skip_hints.split()
        self.test_name = name  # a pattern for the paths that its test runners pick up

    @cached_property
    def text(self) -> re.Pattern[str]:
        """This pattern matches comments, which it puts in group 1, and strings."""
        return re.compile(self._text, re.DOTALL)

    @cached_property
    def check(self) -> re.Pattern[str]:
        """A check starts with a word, a dot or a `#`. Asking for that first halves the time of a search."""
        return re.compile(rf"(?=\b\w|[.#])(?:{'|'.join(self._checks)})", re.MULTILINE)

    @cached_property
    def skip(self) -> re.Pattern[str]:
        return re.compile("|".join(self._skips), re.MULTILINE)


_SLASHES = r"//(?!go:build)[^\n]*+|(?<![\w*/.\"'])/\*.*?(?:\*/|\Z)"
_DOUBLE = r'"(?>(?:[^"\\\n]++|\\.){0,400})"'
_SINGLE = r"'(?>(?:[^'\\\n]++|\\.){0,400})'"
_CHARACTER = r"'(?:[^'\\\n]|\\.)'"
_BACKTICKS = r"`(?>(?:[^`\\]++|\\.){0,400})`"
_TRIPLE = r'""".{0,20000}?"""'

PYTHON = Language(
    comment=r"#[^\n]*+",
    strings=f"{_TRIPLE}|'''.{{0,20000}}?'''|{_SINGLE}",
    checks=[
        r"(?<![\w.])assert\b",
        r"\b(?<!def )_?assert[A-Z_]\w{0,60}+(?=\()",
        r"\b(?:pytest\.(?:raises|warns|fail)|self\.fail|expect)(?=\()",
        r"\braise AssertionError",
    ],
    skips=[
        r"\bmark\.(?:skip|skipif|xfail)\b",
        r"\bpytest\.(?:skip|xfail)\(",
        r"(?:\bunittest\.|@)(?:skip(?:If|Unless)?|expectedFailure)\b",
        r"\.skipTest\(|\braise (?:unittest\.)?SkipTest",
        r"\b__test__ = False",
    ],
    skip_hints="kip xfail expectedFailure __test__",
    name=r"/(?:test_[^/]*|[^/]*_test|tests?)\.py$",
)
JAVASCRIPT = Language(
    comment=_SLASHES,
    strings=f"{_BACKTICKS}|{_SINGLE}",
    checks=[
        r"\b(?<!function )expect(?:\.soft|\.poll|[A-Z]\w{0,60}+)?(?=[(<])",
        r"\b(?<!function )assert(?:(?:\.\w{1,40}+){1,2}|[A-Z]\w{0,60}+)?(?=[(<])",
        r"\.should\b",
        r"\b(?<!\.)t\.(?:is|not|true|false|truthy|falsy|ok|like|regex|equal|deepEqual|throws\w{0,5})(?=\()",
        r"\b(?<!\.)(?:deep)?[sS]trictEqual(?=\()",
    ],
    skips=[
        r"\b(?:it|test|describe|context|suite|specify|this|t|ctx)(?:\.(?:concurrent|serial|describe))?"
        r"\.(?:skip|skipIf|fixme|fails?|failing)\b",
        r"(?<![\w.])x(?:it|test|describe|context)(?=[(.])",
        r"\", ?\{ ?(?:skip|todo): ?(?:true|\")",
        r"(?<![\w.])pending\((?=[\")])",
    ],
    skip_hints="skip fixme .fail xit xtest xdescribe xcontext todo pending(",
    name=r"(?:[._-](?:test|spec|cy|e2e|e2e-spec)|/test|/__tests__/[^/]*|/test/[^/]*)\.\w+$",
)
GO = Language(
    comment=_SLASHES,
    strings=f"`[^`]{{0,20000}}+`|{_CHARACTER}",
    checks=[
        r"\b(?:t|tb|b|tt)\.(?:Errorf?|Fatalf?|Fail(?:Now)?)(?=\()",
        r"\b(?:assert|require|is)\.(?!New\b)\w{1,40}+(?=\()",
        r"\b(?<!func )(?:Expect|(?:assert|require|Assert)[A-Z]\w{0,60}+)(?=\()",
        r"\b(?:s|suite)\.(?:Equal|NoError|True|False|Nil|NotNil|Len)(?=\()",
    ],
    skips=[r"\b(?:t|tb|b|T\(\))\.Skip(?:f|Now)?\(", r"^//go:build ignore", r"\b[XP](?:It|Describe|Context)\("],
    skip_hints=".Skip go:build It( Describe( XContext( PContext(",
    name=r"_test\.go$",
)
RUST = Language(
    comment=_SLASHES,
    strings=_CHARACTER,
    checks=[r"\b(?:prop_)?assert\w{0,40}+!", r"#\[should_panic", r"\.assert\(\)"],
    skips=[r"#\[(?:cfg_attr\([^\]\n]{0,200}, ?)?ignore\b"],
    skip_hints="ignore",
    name=r"/tests/[^/]*\.rs$|[/_]tests?\.rs$",
)
JVM = Language(
    comment=_SLASHES,
    strings=f"{_TRIPLE}|{_CHARACTER}",
    checks=[
        r"\b(?<!void )(?<!fun )(?:assert\w{0,60}+|verify\w{0,30}+|coVerify|fail|andExpect|expectThat)(?= ?[({<])",
        r"(?<![\w.])assert(?= )",
        r"\bshould(?:Be|Not|Throw|Contain|Have)\w{0,30}+(?!\(\) ?\{)",
    ],
    skips=[
        r"@(?:[\w.]{0,40}\.)?(?:Disabled\w{0,30}|Ignored?)\b",
        r"\benabled ?= ?false(?=[,)])",
        r"\bassume(?:True\(false|False\(true)",
        r"\bx(?:it|test|describe|should)\(",
    ],
    skip_hints="Disabled Ignore enabled assume xit xtest xdescribe xshould",
    name=r"(?:(?:Tests?|IT|Spec|TestCase)|/Test[A-Z]\w*)\.\w+$",
)
RUBY = Language(
    comment=r"#(?!\{)[^\n]*+",
    strings=_SINGLE,
    checks=[
        r"(?<![\w.:])(?<!def )(?:expect(?= ?[({])|is_expected|(?:assert|refute)\w{0,60}+|should(?:_not)?(?= ))",
        r"\.(?:should(?:_not)?|(?:must|wont)_\w{1,40}+)\b",
    ],
    skips=[
        r"(?:^|;|\bdo|\{)[ \t]{0,80}+(?:skip|pending)\b(?![ \t]{0,8}[=.:])",
        r"(?<![\w.])x(?:it|describe|context|specify|example|scenario)\b",
        r"\", ?(?::(?:skip|pending)\b|(?:skip|pending): ?(?:true|\"))",
    ],
    skip_hints="skip pending xit xdescribe xcontext xspecify xexample xscenario",
    name=r"(?:_spec|_test|/test_[^/]*)\.rb$",
)
CSHARP = Language(
    comment=_SLASHES,
    strings=f"{_TRIPLE}|{_CHARACTER}",
    checks=[
        r"\b(?:Classic|Collection|String)?Assert\.(?!Pass|Ignore|Inconclusive|Skip|Multiple)\w{1,40}+(?=[(<])",
        r"\.(?:Should\w{0,40}+|Verify\w{0,20}+|Received)(?=[(<])",
    ],
    skips=[
        r"\bSkip ?= ?\"",
        r"[\[,] ?(?:Ignore|Explicit)(?= ?[(\],])",
        r"\b(?:Assert\.(?:Ignore|Inconclusive|Skip(?:When|Unless)?)|Skip\.If(?:Not)?)\(",
    ],
    skip_hints="Skip Ignore Explicit Inconclusive",
    name=r"Tests?\.cs$",
)
PHP = Language(
    comment=rf"{_SLASHES}|#(?!\[)[^\n]*+",
    strings=_SINGLE,
    checks=[r"\b(?<!function )(?:assert\w{0,60}+|expect(?:Exception\w{0,30}+)?|(?<=[>:])fail)(?=\()"],
    skips=[r"\bmarkTest(?:Skipped|Incomplete)\(", r"(?:\)|^)[ \t]{0,80}+->(?:skip\((?!\d)|todo\()"],
    skip_hints="markTest ->skip ->todo",
    name=r"(?:Tests?|Cest)\.php$",
)
ELIXIR = Language(
    comment=r"#(?!\{)[^\n]*+",
    strings=f"{_TRIPLE}|{_SINGLE}",
    checks=[r"(?<![\w.:])(?<!def )(?<!defp )(?:(?:assert|refute)\w{0,60}+|flunk)\b"],
    skips=[r"@(?:module|describe)?tag[ (](?::(?:skip|pending)\b|skip: (?!false))"],
    skip_hints="skip pending",
    name=r"[._]test\.exs$",
)
SWIFT = Language(
    comment=_SLASHES,
    strings=_TRIPLE,
    checks=[r"\bXCT(?:Assert\w{0,30}+|Fail|Unwrap)(?=\()", r"\b(?:expect|(?<=#)require|Issue\.record)(?=\()"],
    skips=[r"\bXCT(?:Skip(?:If|Unless)?|ExpectFailure)\(", r"[(,] ?\.disabled\(", r"\bwithKnownIssue\b"],
    skip_hints="XCTSkip XCTExpectFailure .disabled( withKnownIssue",
    name=r"Tests?\.swift$",
)
DART = Language(
    comment=_SLASHES,
    strings=f"{_TRIPLE}|{_SINGLE}",
    checks=[r"(?<![\w.])(?:expect(?:Later)?|verify\w{0,20}+|fail)(?=\()"],
    skips=[r"\bskip: ?(?:true|\")", r"@Skip\(|\bmarkTestSkipped\("],
    skip_hints="skip: Skip",
    name=r"[._]test\.dart$",
)
C_FAMILY = Language(
    comment=_SLASHES,
    strings=_CHARACTER,
    checks=[r"\b(?<!define )(?:(?:BOOST_|TEST_)?(?:EXPECT|ASSERT|REQUIRE|CHECK)[A-Z_\d]{0,40}+|assert)(?= ?\()"],
    skips=[r"\b(?:GTEST_SKIP|SKIP|TEST_IGNORE(?:_MESSAGE)?)\(", r"[(,] ?DISABLED_\w"],
    skip_hints="SKIP TEST_IGNORE DISABLED_",
    name=r"(?:[._]test|/test_[^/]*)\.\w+$",
)

_BY_EXTENSION = {
    **dict.fromkeys(("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"), JAVASCRIPT),
    **dict.fromkeys(("java", "kt", "kts", "groovy", "scala"), JVM),
    **dict.fromkeys(("c", "cc", "cpp", "cxx"), C_FAMILY),
    **dict.fromkeys(("ex", "exs"), ELIXIR),
    "py": PYTHON,
    "go": GO,
    "rs": RUST,
    "rb": RUBY,
    "cs": CSHARP,
    "php": PHP,
    "swift": SWIFT,
    "dart": DART,
}
TEST_FOLDER = re.compile(r"/(?:tests?|__tests__|spec|e2e|androidTest|integrationTest|cypress)(?:/|$)")
_OTHER_TEST = r"(?:[._]test\.sh|/test_[^/]*\.(?:sh|ipynb)|\.bats)$"


def language_of(path: str) -> Language | None:
    return _BY_EXTENSION.get(path.rpartition(".")[2])


def is_collected(path: str) -> bool:
    """Whether a test runner would pick the file up by its name."""
    language = language_of(path)
    return re.search(language.test_name if language else _OTHER_TEST, "/" + path[-300:]) is not None


def is_test_code(path: str) -> bool:
    """Whether this is a test or its helper. `path` is relative, since the project may be in a `test` folder."""
    return is_collected(path) or (language_of(path) not in (None, GO) and TEST_FOLDER.search("/" + path) is not None)


def name_in_output(path: str) -> str:
    """How a runner names a test file. Some give only its module or class, which has no extension."""
    return os.path.splitext(os.path.basename(path))[0]


def names_a_test_file(output: str) -> bool:
    return re.search(_TEST_FILE_IN_OUTPUT, output) is not None
