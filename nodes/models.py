from typing import ClassVar

from django.db import models

from cluster.models import Mirrored
from core.fields import StructField
from nodes.facts import NodeFacts
from nodes.inventory import Inventory, Topology


class Node(Mirrored):
    TOPIC: ClassVar = "nodes"

    name = models.TextField()
    revision = models.BigIntegerField(default=0, help_text="Changes with facts or inventory.")
    pod_marks = models.JSONField(default=dict, help_text="By UID: its pods as last accounted for.")
    facts = StructField(NodeFacts)
    inventory = StructField(Inventory, default=Inventory)

    class Meta:
        indexes = [models.Index(fields=["name", "revision"])]

    def __str__(self) -> str:
        return self.name

    @staticmethod
    def topic_of(name: str) -> str:
        return f"node/{name}"


class Attachment(Mirrored):
    """Another object that describes a node's GPUs, such as a ResourceSlice."""

    source = models.TextField()
    node_name = models.TextField(db_index=True)
    body = models.JSONField()

    def __str__(self) -> str:
        return self.uid


class Wiring(models.Model):
    """A link matrix that an admin uploaded."""

    subject = models.TextField(primary_key=True, help_text="A node's name, or its likeness.")
    topology = StructField(Topology)

    def __str__(self) -> str:
        return self.subject


class FleetSample(models.Model):
    """The fleet's totals at one poll. Asking Prometheus would read every card's history."""

    at = models.BigIntegerField(primary_key=True, help_text="Unix time.")
    total = models.FloatField()
    allocated = models.FloatField()
    busy = models.FloatField(null=True)
    utilization = models.FloatField(null=True)
    memory = models.FloatField(null=True, help_text="Used, in MiB.")
    power = models.FloatField(null=True)

    def __str__(self) -> str:
        return str(self.at)
