"""An agent's Markdown as styled text. Rich's own renderer would hide HTML and the address of a link."""

from rich.text import Text

from seance.text import markdown

_STYLES = {"strong": "bold", "h4": "bold", "th": "bold", "em": "italic", "s": "strike", "small": "dim"}
_STYLES |= {"code": "cyan", "pre": "cyan"}


def blocks(text: str) -> Text:
    return Text("\n\n").join(map(_styled, markdown.blocks(text)))


def line(text: str) -> Text:
    return Text().join(map(_styled, markdown.line(text)))


def _styled(node: markdown.Node) -> Text:
    if isinstance(node, str):
        return Text(node)
    tag, parts = str(node[0]), list(map(_styled, node[1:]))
    match tag:
        case "ul":
            parts = [_marked("• ", item) for item in parts]
        case "ol":
            parts = [_marked(f"{number}. ", item) for number, item in enumerate(parts[1:], int(parts[0].plain))]
        case "blockquote":
            parts = [_marked("> ", part) for part in parts]
        case "hr":
            return Text("───", "dim")
        case "tr":
            return Text(" │ ").join(parts)
        case "li" | "table" | "thead" | "tbody":
            pass
        case _:
            return Text.assemble(*parts, style=_STYLES.get(tag, ""))
    return Text("\n").join(parts)


def _marked(mark: str, block: Text) -> Text:
    return Text.assemble((mark, "dim"), Text("\n" + " " * len(mark)).join(block.split(allow_blank=True)))
