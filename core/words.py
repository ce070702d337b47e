"""Searches for words, alike on both databases."""

import json
import re
from collections.abc import Iterator

from django.db.models import Q


def with_words(text: str, *fields: str) -> Q:
    """Each word is in one of the fields, in any case."""
    words = dict.fromkeys(text.split())
    return Q(*(Q(*_lookups(word, fields), _connector=Q.OR) for word in words))


def _lookups(word: str, fields: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    for field in fields:
        if word.isascii():
            yield f"{field}__icontains", word
        else:  # SQLite's LIKE knows the case of ASCII alone, and its JSON has all else escaped
            yield f"{field}__iregex", re.escape(word)
            yield f"{field}__icontains", json.dumps(word)[1:-1]
