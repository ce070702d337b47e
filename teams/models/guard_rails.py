from django.db import models

from teams.models.teams import Team
from teams.models.users import User


class Grants(models.Model):
    """What a team's jobs may do beyond the defaults. A team with no row has none."""

    team = models.OneToOneField(Team, models.CASCADE, primary_key=True)
    rdma = models.BooleanField(default=False)
    host_paths = models.BooleanField(default=False)
    host_namespaces = models.BooleanField(default=False)
    privileged = models.BooleanField(default=False)
    any_node = models.BooleanField(default=False)
    priority_classes = models.JSONField(default=list)
    service_accounts = models.JSONField(default=list)

    class Meta:
        verbose_name_plural = "grants"

    def __str__(self) -> str:
        return f"Grants of {self.team}"

    @classmethod
    def of(cls, namespace: str) -> "Grants":
        return cls.objects.filter(team__namespace=namespace).first() or cls()

    @property
    def pod_security_level(self) -> str:
        """RDMA needs IPC_LOCK, which `baseline` forbids as it does the host options."""
        exceeds = self.rdma or self.host_paths or self.host_namespaces or self.privileged
        return "privileged" if exceeds else "baseline"


class TeamSecret(models.Model):
    """That a Secret is for its namespace's team. Like the Secret, it outlasts that team."""

    namespace = models.TextField()
    name = models.TextField()
    kind = models.TextField()
    keys = models.JSONField()
    uid = models.TextField()
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(fields=["namespace", "name"], name="one_secret_per_name")
        ]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def of(cls, namespace: str) -> models.QuerySet["TeamSecret"]:
        return cls.objects.filter(namespace=namespace)
