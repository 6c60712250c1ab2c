"""Making a whole digest, header and all, fit in --max-bytes."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import partial

from seance.errors import UserError
from seance.observer.digest import last_entries
from seance.observer.rendering import Renderer
from seance.observer.schema import Digest
from seance.text import cut

_ALERTS_KEPT = 3
_WORTH_READING = 200  # A briefer header is better than cutting the last entry below this many bytes.


def render_within(digest: Digest, limit: int | None, renderers: Sequence[Renderer]) -> str:
    """Old entries go first, then the extras, then the last entry's end. Each renderer is briefer than the last."""
    if not limit:
        return renderers[0](digest)
    counts = range(min(1, len(digest["entries"])), len(digest["entries"]) + 1)
    cut_to: Callable[[int], Digest] = partial(_cut_last_entry, _bare(digest, counts[0]))
    shapes: list[tuple[Callable[[int], Digest], range]] = [
        (partial(last_entries, digest | {"fallbacks": []}), counts),
        (partial(_bare, digest), counts),
        (cut_to, range(_WORTH_READING, limit)),
    ]
    attempts = [(render, *shape) for render in renderers for shape in shapes]
    for render, shape, sizes in [*attempts, (renderers[-1], cut_to, range(3, _WORTH_READING))]:
        if text := _largest(render, shape, sizes, limit):
            return text
    raise UserError(f"--max-bytes {limit} is too small: this digest needs at least {_size(renderers[-1](cut_to(3)))}.")


def _largest(render: Renderer, shape: Callable[[int], Digest], sizes: range, limit: int) -> str | None:
    fitting = bisect_right(sizes, limit, key=lambda size: _size(render(shape(size))))
    return render(shape(sizes[fitting - 1])) if fitting else None


def _size(text: str) -> int:
    return len(text.encode(errors="backslashreplace"))


def _bare(digest: Digest, count: int) -> Digest:
    """The digest's last entries, without the lists that a reader can do without."""
    bare = last_entries(digest, count) | {"fallbacks": []}
    bare["accounting"]["recovery"] = {name: [] for name in bare["accounting"]["recovery"]}
    bare["engagement"] = digest["engagement"] | {"bootstrapRecordIndexes": []}
    if evidence := digest.get("cursorEvidence"):
        bare["cursorEvidence"] = evidence | {"lifecycleEvents": evidence["lifecycleEvents"][-1:]}
    if (surplus := len(digest.get("alerts", ())) - _ALERTS_KEPT) > 0:
        bare["alerts"] = sorted(digest["alerts"], key=lambda alert: str(alert["severity"]))[:_ALERTS_KEPT]
        bare["warnings"] = [*digest["warnings"], f"{surplus} more alert(s) did not fit."]
    if receipts := digest.get("receipts"):
        lists: dict[str, object] = {name: [] for name in ("files", "other_files", "commits", "alerts")}
        bare["receipts"] = [{**receipts[-1], "prompt": "", "message": "", **lists}]
        bare["warnings"] = [*bare["warnings"], "Only the last receipt fitted, without its texts and lists."]
    return bare


def _cut_last_entry(digest: Digest, size: int) -> Digest:
    return digest | {"entries": [entry | {"text": cut(entry["text"], size, "...")} for entry in digest["entries"]]}
