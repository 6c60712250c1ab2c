"""An agent's Markdown as a tree of plain tags, from which the page builds elements.

No tag has an attribute that came from the text, so nothing in a reply can link, load or run. Whatever could hide words
or spell a control character, as HTML, entities and link definitions can, stays as it was typed.
"""

from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from seance.text import clean

# Either text, or a tag followed by its children. An ordered list's first child is the number that it starts at.
Node = str | list["Node"]

_DEEPEST = 20
_PARSER = MarkdownIt("zero", {"maxNesting": _DEEPEST}).enable(
    ["blockquote", "fence", "heading", "hr", "list", "table", "backticks", "emphasis", "link", "strikethrough"]
)


def blocks(text: str) -> list[Node]:
    return _tree(text, _PARSER.parse(text))


def line(text: str) -> list[Node]:
    """For a sentence that was taken out of a reply."""
    return _tree(text, _PARSER.parseInline(text))


def _tree(text: str, tokens: list[Token]) -> list[Node]:
    """The parser drops what is nested too deeply, so such a text stays as it was typed."""
    if any(token.level >= _DEEPEST - 1 for block in tokens for token in (block, *(block.children or ()))):
        return [text]
    return list(_children(SyntaxTreeNode(tokens)))


def _children(parent: SyntaxTreeNode) -> Iterator[Node]:
    for node in parent.children:
        children = _children(node)
        match node.type:
            case "text":
                yield from filter(None, [node.content])
            case "code_inline":
                yield ["code", node.content]
            case "fence":
                yield ["pre", node.content.removesuffix("\n")]
            case "link":
                yield from children
                yield ["small", f" ({clean(_PARSER.normalizeLinkText(str(node.attrs['href'])))})"]
            case "em" | "strong" if "_" in node.markup:  # This is far more often a name, such as __init__.py.
                yield from (node.markup, *children, node.markup)
            case "heading":
                yield ["h4", *children]
            case "ordered_list":
                yield ["ol", str(node.attrs.get("start", 1)), *children]
            case "inline":
                yield from children
            case _:
                yield [node.tag, *children]
