"""What tests, checks and skips look like in each language."""

import re
from typing import NamedTuple


class Language(NamedTuple):
    text: re.Pattern[str]  # its comments (group 1) and strings
    check: re.Pattern[str]
    skip: re.Pattern[str]
    test_name: re.Pattern[str]  # paths that its test runners pick up


def _language(comment: str, strings: str, check: str, skip: str, test_name: str) -> Language:
    quoted = r'"(?>(?:[^"\\\n]|\\.){0,4000})"'
    return Language(
        re.compile(f"({comment})|{strings}|{quoted}", re.DOTALL | re.MULTILINE),
        re.compile(check, re.MULTILINE),
        re.compile(skip, re.MULTILINE),
        re.compile(test_name),
    )


_SLASHES = r"//(?!go:build)[^\n]*+|(?<![\w*/.\"'])/\*(?>(?:[^*]|\*(?!/))*)(?:\*/|\Z)"
_SINGLE = r"'(?>(?:[^'\\\n]|\\.){0,4000})'"
_CHARACTER = r"'(?:[^'\\\n]|\\.)'"
_BACKTICKS = r"`(?>(?:[^`\\]|\\.){0,20000})`"
_TRIPLE = r'"""(?>(?:[^"]|"(?!"")){0,20000})"""'

PYTHON = _language(
    r"#[^\n]*+",
    rf"{_TRIPLE}|'''(?>(?:[^']|'(?!'')){{0,20000}})'''|{_SINGLE}",
    r"(?<![\w.])assert\b|(?<!def )\b_?assert[A-Z_]\w{0,60}+(?=\()|\b(?:pytest\.(?:raises|warns|fail)|self\.fail|expect)(?=\()"
    r"|\braise AssertionError",
    r"\bmark\.(?:skip|skipif|xfail)\b|\bpytest\.(?:skip|xfail)\(|(?:\bunittest\.|@)(?:skip(?:If|Unless)?|expectedFailure)\b"
    r"|\.skipTest\(|\braise (?:unittest\.)?SkipTest|\b__test__ = False",
    r"/(?:test_[^/]*|[^/]*_test|tests?)\.py$",
)
JAVASCRIPT = _language(
    _SLASHES,
    f"{_BACKTICKS}|{_SINGLE}",
    r"(?<!function )\b(?:expect(?:\.soft|\.poll|[A-Z]\w{0,60}+)?|assert(?:(?:\.\w{1,40}+){1,2}|[A-Z]\w{0,60}+)?)(?=[(<])|\.should\b"
    r"|(?<![\w.])(?:t\.(?:is|not|true|false|truthy|falsy|ok|like|regex|equal|deepEqual|throws\w{0,5})|(?:deep)?[sS]trictEqual)(?=\()",
    r"\b(?:it|test|describe|context|suite|specify|this|t|ctx)(?:\.(?:concurrent|serial|describe))?\.(?:skip|skipIf|fixme|fails?|failing)\b"
    r"|(?<![\w.])x(?:it|test|describe|context)(?=[(.])|[\"'`], ?\{ ?(?:skip|todo): ?(?:true|[\"'`])|(?<![\w.])pending\((?=[\"')])",
    r"(?:[._-](?:test|spec|cy|e2e|e2e-spec)|/test|/__tests__/[^/]*|/test/[^/]*)\.\w+$",
)
GO = _language(
    _SLASHES,
    f"`[^`]{{0,20000}}+`|{_CHARACTER}",
    r"\b(?:t|tb|b|tt)\.(?:Errorf?|Fatalf?|Fail(?:Now)?)(?=\()|\b(?:assert|require|is)\.(?!New\b)\w{1,40}+(?=\()"
    r"|(?<!func )\b(?:Expect|(?:assert|require|Assert)[A-Z]\w{0,60}+)(?=\()|\b(?:s|suite)\.(?:Equal|NoError|True|False|Nil|NotNil|Len)(?=\()",
    r"\b(?:t|tb|b|T\(\))\.Skip(?:f|Now)?\(|^//go:build ignore|\b[XP](?:It|Describe|Context)\(",
    r"_test\.go$",
)
RUST = _language(
    _SLASHES,
    _CHARACTER,
    r"\b(?:prop_)?assert\w{0,40}+!|#\[should_panic|\.assert\(\)",
    r"#\[(?:cfg_attr\([^\]\n]{0,200}, ?)?ignore\b",
    r"/tests/[^/]*\.rs$|[/_]tests?\.rs$",
)
JVM = _language(
    _SLASHES,
    f"{_TRIPLE}|{_CHARACTER}",
    r"(?<!void )(?<!fun )\b(?:assert\w{0,60}+|verify\w{0,30}+|coVerify|fail|andExpect|expectThat)(?= ?[({<])|(?<![\w.])assert(?= )"
    r"|\bshould(?:Be|Not|Throw|Contain|Have)\w{0,30}+(?<=\w)(?!\(\) ?\{)",
    r"@(?:[\w.]{0,40}\.)?(?:Disabled\w{0,30}|Ignored?)\b|\benabled ?= ?false(?=[,)])|\bassume(?:True\(false|False\(true)"
    r"|\bx(?:it|test|describe|should)\(",
    r"(?:(?:Tests?|IT|Spec|TestCase)|/Test[A-Z]\w*)\.\w+$",
)
RUBY = _language(
    r"#(?!\{)[^\n]*+",
    _SINGLE,
    r"(?<![\w.:])(?<!def )(?:expect(?= ?[({])|is_expected|(?:assert|refute)\w{0,60}+|should(?:_not)?(?= ))|\.(?:should(?:_not)?|(?:must|wont)_\w{1,40}+)\b",
    r"(?:^|;|\bdo|\{)[ \t]{0,80}+(?:skip|pending)\b(?![ \t]{0,8}[=.:])|(?<![\w.])x(?:it|describe|context|specify|example|scenario)\b"
    r"|[\"'], ?(?::(?:skip|pending)\b|(?:skip|pending): ?(?:true|[\"']))",
    r"(?:_spec|_test|/test_[^/]*)\.rb$",
)

_BY_EXTENSION = {
    **dict.fromkeys(("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"), JAVASCRIPT),
    **dict.fromkeys(("java", "kt", "kts", "groovy", "scala"), JVM),
    "py": PYTHON,
    "go": GO,
    "rs": RUST,
    "rb": RUBY,
}
TEST_FOLDER = re.compile(r"/(?:tests?|__tests__|spec|e2e|androidTest|integrationTest|cypress)(?:/|$)")
_OTHER_TEST = re.compile(
    r"(?:Tests?\.(?:cs|php|swift)|[._]test\.(?:exs|dart|c|cc|cpp|sh)|/test_[^/]*\.(?:c|cc|cpp|sh|ipynb)|\.bats)$"
)


def language_of(path: str) -> Language | None:
    return _BY_EXTENSION.get(path.rpartition(".")[2])


def is_collected(path: str) -> bool:
    """Whether a test runner would pick the file up by its name."""
    language = language_of(path)
    return (language.test_name if language else _OTHER_TEST).search("/" + path[-300:]) is not None


def is_test_code(path: str) -> bool:
    """A test, or a helper beside one. `path` is relative to the project, which may itself be in a `test` folder."""
    return is_collected(path) or (language_of(path) not in (None, GO) and TEST_FOLDER.search("/" + path) is not None)
