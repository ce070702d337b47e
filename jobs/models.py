import uuid
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import timedelta

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from cluster.models import Pod, PodQuerySet
from core.fields import DocumentField, StructField
from core.prepared import Prepared
from jobs import kinds
from jobs.diagnosis.answer import Diagnosis
from jobs.kinds.base import Kind
from jobs.status import FINAL, Report, Status
from teams.access import Scope
from teams.models import User

FILTERED = ("deleted_at", "intent", "namespace", "name", "type", "owner")


class Intent(models.TextChoices):
    """Work in the cluster that was begun for a job. Celery finishes it if its process died."""

    NONE = ""
    CREATE = "create"
    DISCARD = "discard"  # its submission failed, so nothing of it may stay


def _for_lists(name: str, *leading: str) -> models.Index:
    """It carries all that lists filter by, so counting and paging read no other rows."""
    return models.Index(fields=[*dict.fromkeys([*leading, "status", *FILTERED, "id"])], name=name)


class JobQuerySet(models.QuerySet["Job"]):
    def visible_to(self, scope: Scope) -> "JobQuerySet":
        return self.filter(scope.job_filter()).exclude(intent=Intent.DISCARD)

    def count_by_status(self, most_succeeded: int) -> Counter[str]:
        # Naming every value lets `job_by_status` leap to the namespaces that are asked for.
        jobs = self.filter(intent__in=set(Intent) - {Intent.DISCARD})
        others = jobs.filter(status__in=set(Status) - {Status.SUCCEEDED}).values_list("status")
        counts = Counter(dict(others.annotate(jobs=models.Count("*"))))
        # They are most of the history, which no page should have to walk.
        counts[Status.SUCCEEDED] = jobs.filter(status=Status.SUCCEEDED)[:most_succeeded].count()
        return counts

    def first_few(self, count: int, skipping: int = 0) -> "JobQuerySet":
        """As a slice. Finding the ids first keeps the sorting and skipping within an index."""
        ids = self.values("pk")[skipping : skipping + count]
        return Job.objects.filter(pk__in=ids).order_by(*self.query.order_by)

    def locked(self) -> "JobQuerySet":
        """Always in the same order, so that two transactions cannot wait for each other."""
        return self.select_for_update().order_by("pk")

    def holding_names(self) -> "JobQuerySet":
        return self.filter(removed_at=None, stopped_at=None).exclude(intent=Intent.DISCARD)


class Job(models.Model):
    """Narrow, because lists scan it. The bulky parts are in `Definition`."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    type = models.TextField()
    namespace = models.TextField()
    name = models.TextField()
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="jobs")
    arena_uid = models.TextField(default="", help_text="Who made it, if it was made with Arena.")
    created_at = models.DateTimeField(default=timezone.now)

    # Its object in the cluster
    resource = models.TextField()
    uid = models.TextField(null=True, unique=True)  # noqa: DJ001 - many have none yet
    report = StructField(Report, default=Report)
    model_name = models.TextField(default="", help_text="Of the model that it trains or uses.")
    model_version = models.TextField(default="")
    removed_at = models.DateTimeField(null=True, help_text="When the object was seen to be gone.")

    # What people asked for
    intent = models.TextField(choices=Intent, default=Intent.NONE)
    intent_at = models.DateTimeField(null=True)
    stopped_by = models.TextField()
    stopped_at = models.DateTimeField(null=True)
    deleted_at = models.DateTimeField(null=True, help_text="Lists leave it out from then on.")

    # Derived by `jobs.progress` from all of the above and the pods
    status = models.TextField(choices=Status, default="")
    reason = models.TextField()
    requested_gpus = models.IntegerField(default=0)
    allocated_gpus = models.IntegerField(default=0)
    chief_name = models.TextField()
    service = models.TextField(default="", help_text="The service that it is a version of.")
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    paused_at = models.DateTimeField(null=True, help_text="Set from suspension until it runs.")
    paused_seconds = models.IntegerField(default=0, help_text="Of the pauses that are over.")
    failed_on = models.TextField(default="", help_text="The node of the pod that failed first.")
    examine_at = models.DateTimeField(null=True, help_text="When Celery is to look closer.")
    needs_logs = models.BooleanField(default=False, help_text="For that look.")
    diagnosis = StructField(Diagnosis, default=Diagnosis)

    objects = JobQuerySet.as_manager()

    class Meta:
        indexes = [
            _for_lists("job_by_age", "created_at", "id"),
            _for_lists("job_by_name", "name", "id"),
            _for_lists("job_by_gpus", "requested_gpus", "id"),
            _for_lists("job_by_status", "status", *FILTERED, "requested_gpus"),
            _for_lists("job_by_status_and_age", "status", "deleted_at", "created_at", "id"),
            models.Index(
                fields=["status", "finished_at", "needs_logs", "deleted_at", "intent", "id"],
                name="job_by_end",
            ),
            models.Index(
                fields=["namespace", "name"], condition=Q(removed_at=None), name="job_in_cluster"
            ),
            models.Index(fields=["intent"], condition=~Q(intent=""), name="job_with_intent"),
            models.Index(
                fields=["examine_at"], condition=Q(examine_at__isnull=False), name="job_to_examine"
            ),
            models.Index(
                fields=["finished_at"], condition=Q(failed_on__gt=""), name="job_failed_on_a_node"
            ),
            models.Index(fields=["model_name", "model_version"]),
            models.Index(
                fields=["namespace", "service"], condition=Q(service__gt=""), name="job_by_service"
            ),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("jobs:detail", args=[self.pk])

    @staticmethod
    def with_id(job_id: uuid.UUID) -> "Job":
        """For panels, several of which show one job."""
        for job in _jobs_with_id(job_id):
            return job
        raise Job.DoesNotExist

    @staticmethod
    def topic_of(job_id: uuid.UUID) -> str:
        return f"job/{job_id}"

    @property
    def kind(self) -> Kind:
        return kinds.BY_TYPE[self.type]

    @property
    def object_kind(self) -> Kind:
        """The kind that reads its object, which differs when it runs with no operator."""
        return kinds.BY_RESOURCE[self.resource]

    @property
    def is_finished(self) -> bool:
        return self.status in FINAL

    @property
    def duration(self) -> timedelta | None:
        """From the start of its first container. Waiting is not running."""
        if self.started_at is None:
            return None
        end = self.paused_at or self.finished_at or timezone.now()
        return max(end - self.started_at - timedelta(seconds=self.paused_seconds), timedelta())

    @property
    def pods(self) -> PodQuerySet:
        return Pod.objects.filter(job_id=self.pk)

    def ranked_pods(self) -> list[Pod]:
        return self.in_rank_order(_pods_of(self.pk))

    def name_model(self, labels: Mapping[str, str]) -> None:
        self.model_name = labels.get("modelName", "")
        self.model_version = labels.get("modelVersion", "")

    def in_rank_order(self, pods: Iterable[Pod]) -> list[Pod]:
        """The chief first. Of pods that held the same rank, the newest comes first."""
        newest_first = sorted(pods, key=lambda pod: pod.facts.created_at, reverse=True)
        return sorted(newest_first, key=lambda pod: self.object_kind.member(pod.facts.labels))


_jobs_with_id = Prepared(lambda job_id: Job.objects.filter(pk=job_id))
_pods_of = Prepared(lambda job_id: Pod.objects.filter(job_id=job_id))


class Definition(models.Model):
    job = models.OneToOneField(Job, models.CASCADE, primary_key=True)
    spec = DocumentField(null=True, help_text="As submitted; null if it was made elsewhere.")
    manifests = DocumentField(default=list, help_text="[resource, body] for what we create.")
    warnings = models.JSONField(default=dict, help_text="By field, options that may do nothing.")
    latest = models.TextField(help_text="The object's JSON as last seen in the cluster.")

    def __str__(self) -> str:
        return str(self.job)


class Transition(models.Model):
    """Append-only."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="transitions")
    status = models.TextField(choices=Status)
    reason = models.TextField()
    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.status


class LogPart(models.Model):
    """One run of a container has the saved log that its parts make. A missing number is a cut."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="log_parts")
    run = models.TextField(help_text="The pod's UID, the container, and its restarts by then.")
    number = models.IntegerField()
    file = models.FileField(max_length=500, help_text="Gzipped lines, each with its timestamp.")
    stamp = models.TextField(help_text="With `ordinal`, where the next part takes up.")
    ordinal = models.BigIntegerField()
    bytes_so_far = models.BigIntegerField(help_text="Of text, in this part and all before it.")
    saved_at = models.DateTimeField(default=timezone.now)
    is_last = models.BooleanField()
    problem = models.TextField(help_text="Why the rest could not be fetched.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="one_log_part")]
        indexes = [models.Index(fields=["saved_at"], condition=~Q(file=""), name="log_part_by_age")]

    def __str__(self) -> str:
        return f"{self.run} #{self.number}"
