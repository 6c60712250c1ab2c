"""An agent's Markdown as a tree of plain tags, from which `web` builds elements and `top` styled text.

No tag has an attribute that came from the text, so nothing in a reply can link, load or run. Whatever could hide words
or spell a control character, as HTML, entities and link definitions can, stays as it was typed.
"""

from collections import Counter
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
    """A text stays as it was typed if words would be lost, as a link's title or a table's spare cells are."""
    if any(token.level >= _DEEPEST - 1 for block in tokens for token in (block, *(block.children or ()))):
        return [text]
    nodes = list(_children(SyntaxTreeNode(tokens)))
    languages = [token.info for token in tokens if token.type == "fence" and " " not in token.info]
    lost = Counter(text) - Counter("".join([*_texts(nodes), *languages]))
    return [text] if any(map(str.isalpha, lost)) else nodes


def _texts(nodes: list[Node]) -> Iterator[str]:
    for node in nodes:
        yield from [node] if isinstance(node, str) else _texts(node[1:])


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
