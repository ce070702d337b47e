"""Two expressions that Django does not have, or that differ between its databases."""

import json
from typing import Any

from django.db.models import Func, Lookup, TextField

Sql = tuple[str, tuple[Any, ...]]


class TagValue(Func):
    """Django's own would read the key `1` as an index, and the value `true` as a boolean."""

    def __init__(self, key: str) -> None:
        super().__init__("tags", output_field=TextField())
        self.key = key

    def as_sqlite(self, compiler: Any, connection: Any, **_: Any) -> Any:
        tags, params = compiler.compile(self.source_expressions[0])
        return f"json_extract({tags}, %s)", (*params, f"$.{json.dumps(self.key)}")

    def as_postgresql(self, compiler: Any, connection: Any) -> Sql:
        tags, params = compiler.compile(self.source_expressions[0])
        return f"({tags} ->> %s::text)", (*params, self.key)


class Like(Lookup):
    """`%` is any text and `_` any character. SQLite's own ignores case, and only in ASCII."""

    operator = "LIKE"
    prepare_rhs = False

    def as_sqlite(self, compiler: Any, connection: Any) -> Sql:
        text, params = self.process_lhs(compiler, connection)
        return f"{text} GLOB %s", (*params, "".join(map(self._glob, self.rhs)))

    def as_postgresql(self, compiler: Any, connection: Any) -> Sql:
        text, params = self.process_lhs(compiler, connection)
        return f"{text} {self.operator} %s ESCAPE ''", (*params, self.rhs)

    def _glob(self, character: str) -> str:
        return {"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"}.get(character, character)


class ILike(Like):
    operator = "ILIKE"

    def _glob(self, character: str) -> str:
        cases = {each for each in (character, character.lower(), character.upper()) if not each[1:]}
        return f"[{''.join(cases)}]" if len(cases) > 1 else super()._glob(character)
