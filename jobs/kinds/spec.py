"""What every spec has. The form, the API, its schema and the option reference come from specs."""

from dataclasses import dataclass
from typing import Annotated, Any, NoReturn

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from core.errors import Refusal
from jobs.kinds import values

MAIN = ""
ENVIRONMENT = "Environment"
RESOURCES = "Resources"
DATA = "Data"
CODE = "Code"
PLACEMENT = "Placement"
LIFETIME = "Lifetime"
PRIVILEGES = "Privileges"
METADATA = "Metadata"
TENSORBOARD = "TensorBoard"
SHARED_SECTIONS = (
    *(ENVIRONMENT, RESOURCES, DATA, CODE, TENSORBOARD),
    *(PLACEMENT, LIFETIME, PRIVILEGES, METADATA),
)


@dataclass(frozen=True)
class Shown:
    """Where and how the form shows a field. All sections but the main one are folded away."""

    section: str = MAIN
    example: str = ""
    columns: tuple[str, str] = ("Name", "Value")  # of a mapping
    suggest: str = ""  # a list in `jobs.suggestions`; for a mapping, "keys,values"
    wide: bool = False


def option(
    title: str,
    section: str = MAIN,
    about: str | None = None,
    *,
    alias: str | None = None,
    **shown: Any,
) -> Any:
    """Declares a field, inside `Annotated`."""
    named: dict[str, Any] = {"alias": alias} if alias else {}
    info = Field(title=title, description=about, **named)
    info.metadata.append(Shown(section, **shown))
    return info


class Options(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        alias_generator=to_camel,
        serialize_by_alias=True,
        coerce_numbers_to_str=True,
        defer_build=True,  # most processes use few of the kinds, or none
    )

    def chosen(self) -> dict[str, Any]:
        """The fields that differ from their defaults, as the API spells them."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def refuse(self, field: str, why: str) -> NoReturn:
        name, dot, rest = field.partition(".")
        raise Refusal(why, field=f"{type(self).model_fields[name].alias}{dot}{to_camel(rest)}")

    def forbid(self, *fields: str, why: str) -> None:
        """Refuses any of these fields that was changed, so that none is silently dropped."""
        for field in fields:
            if getattr(self, field) != type(self).model_fields[field].get_default():
                self.refuse(field, why)


class JobSpec(Options):
    type: str
    name: Annotated[values.JobName, option("Name", example="resnet-baseline")]
    namespace: Annotated[values.Namespace, option("Namespace")]
    labels: Annotated[
        dict[values.OwnLabelKey, values.LabelValue],
        option("Labels", METADATA, "For the job and its pods."),
    ] = {}
    annotations: Annotated[
        dict[values.OwnLabelKey, values.Text],
        option("Annotations", METADATA, "For the job and its pods."),
    ] = {}
    model_name: Annotated[
        values.LabelValue | None, option("Model name", METADATA, "The model that this job trains.")
    ] = None
    model_source: Annotated[
        values.Word | None,
        option("Model source", METADATA, "Where the job saves it.", example="pvc://models/resnet"),
    ] = None

    @property
    def release(self) -> str:
        return self.name

    def model_labels(self) -> dict[str, str | None]:
        return {"modelName": self.model_name}
