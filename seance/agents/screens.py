"""What the clients' screen readers share."""

from seance.events import Screen


def last_rows(screen: Screen, count: int, frame: str = "") -> list[str]:
    """The lowest rows that hold any text, without the spaces and the characters of `frame` around it."""
    return [row for line in screen.text.splitlines() if (row := line.strip().strip(f" {frame}"))][-count:]
