"""What `top` makes of an agent's words."""

from seance.top import markdown


def test_markdown_is_styled_and_hides_nothing():
    reply = (
        "# Plan\n\nUse **one** [link](http://x.test) <!-- and --> [red]\n\n3. a\n   - b\n4. `c`\n\n|x|y|\n|-|-|\n|1|2|"
    )
    shown = markdown.blocks(reply)
    assert shown.plain.split("\n\n") == [
        "Plan",
        "Use one link (http://x.test) <!-- and --> [red]",
        "3. a\n   • b\n4. c",
        "x │ y\n1 │ 2",
    ]
    assert [shown.plain[span.start : span.end] for span in shown.spans if span.style == "bold"] == [
        *("Plan", "one", "x", "y")
    ]
