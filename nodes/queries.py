import re
from collections.abc import Iterable
from typing import Annotated

from pydantic import BeforeValidator, Field

from core.queries import Query
from nodes.inventory import NodeType
from nodes.state import NodeState

# Arena's names, and its shorthands for them.
TYPES = {
    **{each.lower(): each for each in NodeType},
    **{name: each for each in NodeType for name in (each.name.lower(), each.name[0].lower())},
}


class NodeFilter(Query):
    name: str = Field("", description="The whole name.")
    q: str = Field("", description="Words that the name must contain.")
    type: Annotated[NodeType | None, BeforeValidator(lambda t: TYPES.get(t.lower(), t))] = None
    model: str = ""
    pool: str = ""
    label: str = Field("", description="`key` or `key=value`; several, separated by commas.")

    @property
    def labels(self) -> dict[str, str | None]:
        """None stands for any value."""
        terms = (re.split("=+", term, maxsplit=1) for term in self.label.split(",") if term.strip())
        return {key.strip(): value[0].strip() if value else None for key, *value in terms}

    def apply(self, nodes: Iterable[NodeState]) -> list[NodeState]:
        found = list(nodes)
        if self.name:
            found = [node for node in found if node.name == self.name.lower()]
        for word in self.q.lower().split():
            found = [node for node in found if word in node.name]
        if self.type:
            found = [node for node in found if node.inventory.type == self.type]
        if model := self.model.lower():
            found = [node for node in found if node.model_label.lower() == model]
        if self.pool:
            found = [node for node in found if node.pool == self.pool]
        for key, value in self.labels.items():
            labelled = (node for node in found if key in node.facts.labels)
            found = [node for node in labelled if value in (None, node.facts.labels[key])]
        return found
