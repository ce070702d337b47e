import re
from datetime import UTC, datetime, timedelta
from typing import Annotated

from django.utils import timezone
from pydantic import AfterValidator, ConfigDict, Field

from core.errors import Refusal
from core.queries import Query
from jobs.logs.roster import Member

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
DURATION_PART = re.compile(r"(\d{1,4})\s*([smhd])\s*")


def moment_of(since: str) -> datetime:
    if not DURATION_PART.sub("", since.lower()):
        parts = DURATION_PART.findall(since.lower())
        return timezone.now() - timedelta(seconds=sum(int(n) * SECONDS[unit] for n, unit in parts))
    # A plus that was not escaped in a URL arrives as a space.
    moment = datetime.fromisoformat(re.sub(r"(?<=:\d\d) (?=\d\d:\d\d$)", "+", since.upper()))
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)


def _check_since(since: str) -> str:
    try:
        moment_of(since)
    except (ValueError, OverflowError):
        raise ValueError(
            f"“{since}” is neither a duration such as 1h30m nor a time such as 2027-01-02T07:00:00Z"
        ) from None
    return since


class LogQuery(Query):
    model_config = ConfigDict(extra="forbid")  # a misspelt `pod` must not give another's log

    pod: str = Field("", description="A pod's name or UID, or a rank such as worker-0.")
    container: str = Field("", description="By default, the pod's main container.")
    previous: bool = Field(False, description="The run before the latest restart.")
    tail: int | None = Field(None, ge=0, description="Only this many last lines of each pod.")
    since: Annotated[str, AfterValidator(_check_since)] = Field(
        "", description="A duration such as 1h30m, or a time (UTC unless it says otherwise)."
    )
    search: str = Field(
        "", description="Of those lines, only the ones with this text, in any case."
    )
    timestamps: bool = Field(False, description="Start each line with its time, in UTC.")
    follow: bool = Field(False, description="Keep sending until the job has ended.")

    def choose(self, members: list[Member]) -> list[Member]:
        """In rank order, with replaced pods after all current ones."""
        named = (
            each for each in members if self.pod in ("", each.pod.uid, each.pod.name, each.rank)
        )
        having = (each for each in named if each.container(self.container))
        return sorted(having, key=lambda member: member.age)

    def check(self, members: list[Member]) -> None:
        if self.choose(members):
            return
        if self.pod and not LogQuery(pod=self.pod).choose(members):
            raise Refusal(f"This job has no pod “{self.pod}”.", field="pod")
        if self.container and members:
            pods = LogQuery(pod=self.pod).choose(members)
            names = sorted({each.name for member in pods for each in member.pod.facts.containers})
            raise Refusal(
                f"There is no container “{self.container}”. Choose from: {', '.join(names)}.",
                field="container",
            )
