"""What several agents' logs say of the same files."""

from collections import defaultdict

from seance.store import Store
from seance.store.erasing import Name, with_helpers
from seance.turns.files import Edit, Sign


def pin_of(agent: str, session_id: str) -> str:
    return f"{agent}:{session_id}"


def named_by_others(store: Store, name: Name, since: float, until: float) -> dict[str, list[Edit]]:
    """By pin, the edits that other sessions' calls named in that time. A sub-agent's count for its parent."""
    query = """
        SELECT agent, session_id, parent, path, began, ended, sign FROM logs CROSS JOIN edits ON log = logs.id
        WHERE written >= ?1 - 1 AND ended >= ?1 AND began <= ?2 AND sign != ?3"""
    with store.connection() as database:
        team = with_helpers(database, [name])
    edits = defaultdict(list)
    for agent, session_id, parent, *edit in store.rows(query, since, until, Sign.SEEN):
        if (agent, session_id) not in team:
            edits[pin_of(agent, parent or session_id)].append(Edit._make(edit))
    return edits
