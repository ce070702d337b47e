"""Near misses of valid input, which get further into a parser than random text does."""

from hypothesis import strategies as st

AWKWARD = [
    *("", " ", "\n", "\t", "\0", "-", "-1", "0", ".", ",", ":", ";", "/", "*", "+", "=", "_"),
    *('"', "'", "\\", "[", "]", "{", "}", "null", "true", "nan", "inf", "1e999", "9" * 30),
    *("9" * 5000, "²", "٣", "İ", "ß", "\N{NO-BREAK SPACE}", "\N{PILE OF POO}"),
]


@st.composite
def damaged(draw, *samples):
    """One of the samples, with up to three stretches replaced."""
    text = draw(st.sampled_from(samples))
    for _ in range(draw(st.integers(0, 3))):
        start = draw(st.integers(0, len(text)))
        end = start + draw(st.sampled_from([0, 1, 1, 2, 5, len(text)]))
        text = text[:start] + draw(st.sampled_from(AWKWARD) | st.text(max_size=3)) + text[end:]
    return text


any_json = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.sampled_from(AWKWARD),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(AWKWARD), inner, max_size=3)
    ),
    max_leaves=4,
)
