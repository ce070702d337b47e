import re
from contextlib import suppress

import pytest
from django.db.models import Value
from hypothesis import given
from hypothesis import strategies as st

from core.errors import Refusal
from models_registry.mlflow.filters import Comparison, ordering, parse
from models_registry.mlflow.search import VERSIONS
from models_registry.sql import ILike, Like
from teams.models import User

quotable = st.text(st.characters(exclude_characters="'\"`\\"), max_size=12)
text_operators = st.sampled_from(["=", "!=", "LIKE", "ILIKE"])
comparisons = st.one_of(
    st.builds(Comparison, st.just(True), quotable.filter(len), text_operators, quotable),
    st.builds(Comparison, st.just(False), st.just("source_path"), text_operators, quotable),
    st.builds(
        Comparison,
        st.just(False),
        st.just("version_number"),
        st.sampled_from(["=", "!=", "<", "<=", ">", ">="]),
        st.integers(-9, 10**12),
    ),
    st.builds(
        Comparison,
        st.just(False),
        st.sampled_from(["name", "run_id"]),
        st.sampled_from(["IN", "NOT IN"]),
        st.lists(quotable, min_size=1, max_size=3).map(tuple),
    ),
)


@given(
    st.lists(comparisons, max_size=4),
    st.sampled_from("'\""),
    st.sampled_from([" ", "\r\n", " \t"]),
    st.sampled_from([str.upper, str.lower]),
)
def test_a_filter_reads_as_it_was_written(written, quote, space, case):
    def spell(value):
        if isinstance(value, tuple):
            return f"({f',{space}'.join(map(spell, value))})"
        return f"{quote}{value}{quote}" if isinstance(value, str) else str(value)

    text = f"{space}{case('AND')}{space}".join(
        space.join([f"tags.`{key}`" if is_tag else key, case(operator), spell(value)])
        for is_tag, key, operator, value in written
    )

    assert parse(text, VERSIONS.attributes) == written


PIECES = [
    "name",
    "tags.",
    "'",
    '"',
    "`",
    "(",
    ")",
    ",",
    " AND ",
    "=",
    " IN ",
    "1",
    "\\",
    " ",
    "'a'",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=12).map("".join))
def test_any_text_is_read_or_refused(text):
    with suppress(Refusal):
        assert bool(parse(text, VERSIONS.attributes)) == bool(text.strip())
    with suppress(Refusal):
        assert len(list(ordering([text], VERSIONS.order_fields))) == 1


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("name = 'a' OR name = 'b'", "OR name = 'b'"),
        ("name = 'a' AND", "name = 'a' AND"),
        ("name = a", "name = a"),
        ("colour = 'red'", "“colour”"),
        ("metrics.loss < 1", "“metrics.loss”"),
        ("name > 'a'", "LIKE"),
        ("tags.a IN ('b')", "text in quotes"),
        (" AND ".join(["name = 'a'"] * 101), "100 comparisons"),
    ],
)
def test_a_refusal_names_what_is_wrong(text, named):
    with pytest.raises(Refusal, match=re.escape(named)):
        parse(text, VERSIONS.attributes)


@given(st.data(), st.text("aAéÉ*?[]^\\\n%_", max_size=5))
def test_like_minds_case_and_ilike_does_not(stack, data, text):
    pattern = "".join(data.draw(st.sampled_from([c, c, c.swapcase(), "%", "_", "*"])) for c in text)
    expression = "".join({"%": ".*", "_": "."}.get(c, re.escape(c)) for c in pattern)

    answers = User.objects.values_list(Like(Value(text), pattern), ILike(Value(text), pattern))

    expected = (re.fullmatch(expression, text, re.DOTALL | flag) for flag in (0, re.IGNORECASE))
    assert answers.first() == tuple(map(bool, expected))
