from collections.abc import Mapping
from typing import Any, Self
from urllib.parse import urlencode

import pydantic
from pydantic.alias_generators import to_camel

from core.errors import Refusal
from core.validation import problems_by_field


class Query(pydantic.BaseModel):
    """A query string, declared once for the page, its socket and the API. Equal ones hash alike."""

    model_config = pydantic.ConfigDict(
        frozen=True, alias_generator=to_camel, validate_by_name=True, str_max_length=500
    )

    @classmethod
    def parse(cls, params: Mapping[str, Any]) -> Self:
        given = {name: text.replace("\0", "").strip() for name, text in params.items()}
        try:
            return cls.model_validate({name: text for name, text in given.items() if text})
        except pydantic.ValidationError as error:
            field, (problem, *_) = problems_by_field(error).popitem()
            raise Refusal(f"{field}: {problem}".removeprefix(": "), field=field) from error

    def link(self, **changes: Any) -> str:
        """This query with some changes, from its `?` on."""
        changed = self.model_copy(update=changes)
        return f"?{urlencode(changed.model_dump(by_alias=True, exclude_defaults=True))}"

    @classmethod
    def parameters(cls) -> list[Any]:
        """For `extend_schema`."""
        from drf_spectacular.utils import OpenApiParameter  # 16 MB that only web processes need

        return [
            OpenApiParameter(
                field.alias or name,
                pydantic.TypeAdapter(field.annotation or str).json_schema(),
                description=field.description or "",
            )
            for name, field in cls.model_fields.items()
        ]
