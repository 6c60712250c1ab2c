"""The branches that everyone works from."""

TRUNKS = ("main", "master", "trunk", "develop", "production", "prod")
TRUNK_HINT = "|".join(TRUNKS)


def is_trunk(ref: str) -> bool:
    """Of a refspec such as `+HEAD:refs/heads/main`, the destination counts."""
    return ref.lstrip("+").rpartition(":")[2].removeprefix("refs/").removeprefix("heads/") in TRUNKS
