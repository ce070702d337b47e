from typing import Annotated, Any

from django.db.models import Q
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from core.queries import Query
from jobs.kinds import kind_named
from jobs.models import Job, JobQuerySet
from jobs.status import Status
from teams.access import Scope

Lower = Annotated[str, AfterValidator(str.lower)]


class JobFilter(Query):
    namespace: Lower = ""
    name: Lower = Field("", description="The whole name.")
    type: Annotated[str, AfterValidator(lambda name: kind_named(name).type)] = ""
    status: Annotated[Status | None, BeforeValidator(str.upper)] = None
    owner: str = Field("", description="A user name.")
    q: Lower = Field("", description="Words that the name or the namespace must contain.")
    deleted: bool = Field(False, description="List the deleted jobs instead.")

    def any_status(self, scope: Scope) -> JobQuerySet:
        exact: dict[str, Any] = {"namespace": self.namespace, "name": self.name, "type": self.type}
        exact["owner__username__iexact"] = self.owner
        words = (Q(name__contains=word) | Q(namespace__contains=word) for word in self.q.split())
        return Job.objects.visible_to(scope).filter(
            *words,
            deleted_at__isnull=not self.deleted,
            **{field: value for field, value in exact.items() if value},
        )

    def apply(self, scope: Scope) -> JobQuerySet:
        jobs = self.any_status(scope)
        return jobs.filter(status=self.status) if self.status else jobs


class SubmitQuery(Query):
    model_config = ConfigDict(extra="forbid")  # a misspelt dryRun must not start a job

    dry_run: bool = Field(False, description="Return the manifests and create nothing.")
