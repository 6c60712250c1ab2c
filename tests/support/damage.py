"""Records with one part broken, for the property tests."""

from hypothesis import strategies as st

any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["type", "text", "id", "x"]), inner, max_size=3)
    ),
    max_leaves=6,
)


def damaged(value, data):
    """The same record with one part, at any depth, replaced by any JSON."""
    if not (value and isinstance(value, dict | list)) or data.draw(st.integers(0, 5)) == 0:
        return data.draw(any_json)
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy = value.copy()
    copy[key] = damaged(value[key], data)
    return copy
