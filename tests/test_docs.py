"""The manual's links lead somewhere, and its commands and flags exist."""

import re
import shlex
from itertools import takewhile
from urllib.parse import unquote, urlsplit

import click
import pytest
from markdown_it import MarkdownIt

from seance.cli.group import cli
from tests.support.sandbox import REPO

PAGES = [*sorted(REPO.glob("*.md")), *sorted(REPO.glob("docs/**/*.md")), REPO / "live/README.md"]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPO)))
# A command line starts a line or follows a prompt, a variable or an opening quote. It ends at the shell's punctuation.
COMMAND_LINE = re.compile(r"""(?m)(?:^|\$ |\(|['"]|=\S+ |bin/)seance-monitor ((?:'[^'\n]*'|[^'"|;&()<>#\n])+)""")


def blocks_of(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def tokens_of(page):
    return [token for block in blocks_of(page) for token in block.children or [block]]


def anchors_of(page):
    """These are the names that GitHub gives to headings."""
    blocks = blocks_of(page)
    headings = (blocks[index + 1].content for index, block in enumerate(blocks) if block.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def is_broken(link, page):
    address = urlsplit(link)
    if address.scheme:
        return False
    target = page.parent / unquote(address.path) if address.path else page
    return not target.exists() or (bool(address.fragment) and unquote(address.fragment) not in anchors_of(target))


def unknown_word(line):
    """The first subcommand or flag in a command line that the CLI does not have."""
    command, inherited, words = cli, {}, iter(shlex.split(line))
    for word in takewhile(lambda word: word != "--", words):
        context = click.Context(command)
        options = {flag: one for one in command.get_params(context) for flag in (*one.opts, *one.secondary_opts)}
        options |= inherited
        if word.startswith("--"):
            if word not in options:
                return word
            if not options[word].is_flag:
                next(words, None)
        elif isinstance(command, click.Group) and word.islower():  # A word in capitals is a placeholder.
            inherited = options if command.allow_interspersed_args else {}  # `observe` takes flags after its verb.
            command = command.get_command(context, word)
            if not command:
                return word
    return None


@each_page
def test_every_link_leads_to_a_file_and_a_heading(page):
    links = filter(None, (token.attrGet("href") or token.attrGet("src") for token in tokens_of(page)))
    assert [link for link in links if is_broken(link, page)] == []


@each_page
def test_every_command_and_flag_exists(page):
    code = (token for token in tokens_of(page) if token.type == "code_inline" or token.info in ("sh", "console"))
    lines = [line for token in code for line in COMMAND_LINE.findall(token.content)]
    assert {line: word for line in lines if (word := unknown_word(line))} == {}


@pytest.mark.parametrize(
    ("text", "unknown"),
    [
        ("$ seance-monitor alerts --since 24h show 3f9a --json | head", None),
        ("seance-monitor run --name aider -- aider --yes", None),
        ("$ seance-monitor alerts erase 3f9a", "erase"),
        ("set -g status-right '#(seance-monitor status --brief)'", "--brief"),
    ],
)
def test_a_mistake_in_a_command_line_is_found(text, unknown):
    assert list(map(unknown_word, COMMAND_LINE.findall(text))) == [unknown]


def test_every_command_is_mentioned():
    code = " ".join(token.content for page in PAGES for token in tokens_of(page) if token.tag == "code")
    assert set(cli.list_commands(click.Context(cli))) - set(re.findall(r"[\w-]+", code)) == set()


@pytest.mark.parametrize(
    ("link", "broken"),
    [("README.md", False), ("#adding-a-rule", False), ("nowhere.md", True), ("README.md#nowhere", True)],
)
def test_a_broken_link_is_found(link, broken):
    assert is_broken(link, REPO / "CONTRIBUTING.md") == broken


def test_the_architecture_names_every_package_and_only_modules_that_exist():
    source = REPO / "seance"
    names = {token.content for token in tokens_of(REPO / "docs/architecture.md") if token.type == "code_inline"}
    assert {path.parent.name for path in source.glob("*/__init__.py")} - names == set()
    paths = (name for name in names if "/" in name and name != "seance/")
    assert [path for path in paths if not (source / path).exists()] == []
