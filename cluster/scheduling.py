"""The parts of a pod that say which nodes it may use."""

from collections.abc import Mapping
from operator import gt, lt

import msgspec

from cluster.objects import Shape


class Toleration(Shape):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""


class Requirement(Shape):
    key: str
    operator: str
    values: list[str] | None = None

    def __str__(self) -> str:
        return " ".join(filter(None, [self.key, self.operator, ", ".join(self.values or [])]))

    def holds_for(self, labels: Mapping[str, str]) -> bool:
        value, values = labels.get(self.key), self.values or []
        match self.operator:
            case "In" | "NotIn":
                return (value in values) == (self.operator == "In")
            case "Exists" | "DoesNotExist":
                return (value is not None) == (self.operator == "Exists")
        try:
            return {"Gt": gt, "Lt": lt}[self.operator](int(value or ""), int(values[0])) is True
        except (LookupError, ValueError):
            return False


class Term(Shape):
    match_expressions: list[Requirement] = []
    match_fields: list[Requirement] = []

    def __str__(self) -> str:
        return " and ".join(map(str, self.match_expressions + self.match_fields))

    def selects(self, name: str, labels: Mapping[str, str]) -> bool:
        return (
            bool(self.match_expressions or self.match_fields)
            and all(each.holds_for(labels) for each in self.match_expressions)
            and all(each.holds_for({"metadata.name": name}) for each in self.match_fields)
        )


class NodeChoice(Shape):
    node_selector_terms: list[Term] = []


class NodeAffinity(Shape):
    required: NodeChoice | None = msgspec.field(
        default=None, name="requiredDuringSchedulingIgnoredDuringExecution"
    )


class Affinity(Shape):
    node_affinity: NodeAffinity | None = None


class NodeRules(Shape):
    """Besides its node selector."""

    terms: list[Term] = []  # of which one must select the node, if there are any
    tolerations: list[Toleration] = []
