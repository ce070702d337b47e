from abc import ABC, abstractmethod
from typing import Any, ClassVar

from django.template.loader import render_to_string


class Panel(ABC):
    """A part of a page that stays current.

    Subclasses are frozen dataclasses holding all that decides their HTML, such as a scope and a
    query: equal panels are rendered once for all their viewers. Each top-level element of the
    template has an `id` and `hx-swap-oob="morph"`. A page shows a panel with `{{ panel }}`.
    """

    template: ClassVar[str]
    resend_seconds: ClassVar[float] = 15  # since a message can be lost

    @abstractmethod
    def topics(self) -> set[str]:
        """The published topics that may change this panel."""

    @abstractmethod
    def context(self) -> dict[str, Any]: ...

    def __html__(self) -> str:
        return render_to_string(self.template, {"panel": self, **self.context()})
