"""A reply's Markdown becomes plain tags, and loses no words on the way."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seance.text.markdown import blocks, line

PLAIN = {"p", "h4", "ul", "ol", "li", "blockquote", "hr", "pre", "code", "em", "strong", "s", "small"}
TABLE = {"table", "thead", "tbody", "tr", "th", "td"}
PIECES = ["*", "**", "_", "`", "```", "\n", "\n\n", "- ", "1. ", "> ", "# ", "|a|\n|-|\n", "[a](", "![a](", ")", "<i>"]


def tags(nodes):
    return {tag for node in nodes if isinstance(node, list) for tag in (node[0], *tags(node[1:]))}


def words(nodes):
    return "".join(node if isinstance(node, str) else words(node[1:]) for node in nodes)


def test_headings_lists_and_code_get_their_tags():
    assert blocks("## Done\n3. **Run** `make`\n\n```sh\nrm *.o *.a\n```") == [
        ["h4", "Done"],
        ["ol", "3", ["li", ["p", ["strong", "Run"], " ", ["code", "make"]]]],
        ["pre", "rm *.o *.a"],
    ]


def test_a_link_or_an_image_is_words_that_show_where_it_leads():
    assert words(line("[docs](https://example.org/&#8238;) ![x](//example.org/x.png)")) == (
        "docs (https://example.org/) !x (//example.org/x.png)"
    )


@pytest.mark.parametrize(
    "text",
    [
        "Edit __init__.py and _private_",
        "<img src=x> <!-- unseen --> &#x202e; &lt;",
        "[unseen]: https://example.org",
        '[a](b "unseen")',
        "|a|\n|-|\n|b|unseen|",
        "```sh unseen\nls\n```",
        ">" * 30 + " deep",
        "*" * 2000 + "deep" + "*" * 2000,
    ],
    ids=["underscores", "html", "definition", "title", "cell", "fence", "quotes", "stars"],
)
def test_what_could_hide_or_change_words_stays_as_typed(text):
    assert words(blocks(text)) == text


@given(st.lists(st.sampled_from([*PIECES, "word", " ", "~~", "---", "http://example.org"]), max_size=25))
def test_no_text_gives_a_tag_that_could_link_load_or_run(pieces):
    assert tags(blocks("".join(pieces))) <= PLAIN | TABLE
