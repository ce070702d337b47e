from dataclasses import dataclass
from typing import Any

from cluster.mirrors import registry
from cluster.models import Source
from core.panels import Panel
from core.prepared import Prepared

CELERY = "celery"  # the name of its `Source`

_served = Prepared(lambda: Source.objects.exclude(state=Source.State.ABSENT).order_by("name"))


@dataclass(frozen=True)
class Notices(Panel):
    """Says on every page which data is old, forbidden or incomplete."""

    template = "cluster/notices.html"
    resend_seconds = 5  # nothing announces that a source has fallen silent

    with_details: bool  # causes name addresses and other teams' objects

    def topics(self) -> set[str]:
        return {Source.TOPIC}

    def context(self) -> dict[str, Any]:
        sources = _served()
        stale = [source for source in sources if source.is_stale]
        return {
            "stale_resources": [source for source in stale if source.name in registry],
            "stale_metrics": [s for s in stale if s.name not in registry and s.name != CELERY],
            "stale_celery": [source for source in stale if source.name == CELERY],
            "mirrored_count": sum(source.name in registry for source in sources),
            "forbidden": [s for s in sources if s.state == Source.State.FORBIDDEN],
            "listing": [s for s in sources if s.state == Source.State.LISTING and s.started_at],
            "incomplete": [source for source in sources if source.unreadable],
        }
