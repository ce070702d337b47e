import datetime

from django.db import migrations, models

import cluster.pod_facts
import core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Event",
            fields=[
                ("uid", models.TextField(primary_key=True, serialize=False)),
                ("resource_version", models.TextField()),
                ("subject_uid", models.TextField(db_index=True)),
                ("subject_kind", models.TextField()),
                ("subject_name", models.TextField()),
                ("is_warning", models.BooleanField()),
                ("reason", models.TextField()),
                ("message", models.TextField()),
                ("count", models.BigIntegerField()),
                ("last_seen_at", models.DateTimeField()),
                ("expired", models.BooleanField(default=False)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Identity",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "uid",
                    models.TextField(help_text="Of `kube-system`; empty if we may not read it."),
                ),
                ("address", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Owner",
            fields=[
                ("uid", models.TextField(primary_key=True, serialize=False)),
                ("resource_version", models.TextField()),
                ("source", models.TextField()),
                ("namespace", models.TextField()),
                ("parent_uid", models.TextField(db_index=True)),
                ("job_id", models.UUIDField(db_index=True, null=True)),
                ("is_gone", models.BooleanField(default=False)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                (
                    "version",
                    models.TextField(help_text="The API version in use; empty if none is served."),
                ),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("listing", "Listing"),
                            ("current", "Current"),
                            ("absent", "Absent"),
                            ("forbidden", "Forbidden"),
                            ("failing", "Failing"),
                        ],
                        default="listing",
                    ),
                ),
                ("message", models.TextField()),
                (
                    "started_at",
                    models.DateTimeField(help_text="When its watcher started.", null=True),
                ),
                ("confirmed_at", models.DateTimeField(null=True)),
                ("stale_after", models.DurationField(default=datetime.timedelta(seconds=60))),
                (
                    "lacking",
                    models.JSONField(
                        default=list, help_text="Optional fields that its schema lacks."
                    ),
                ),
                ("schema_url", models.TextField(help_text="Of that schema; it changes with it.")),
                ("needs_listing", models.BooleanField(default=False)),
                (
                    "unreadable",
                    models.JSONField(default=dict, help_text="Why, by UID, for skipped objects."),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Pod",
            fields=[
                ("uid", models.TextField(primary_key=True, serialize=False)),
                ("resource_version", models.TextField()),
                ("namespace", models.TextField()),
                ("name", models.TextField()),
                ("owner_uid", models.TextField(db_index=True)),
                ("job_id", models.UUIDField(db_index=True, null=True)),
                ("node_name", models.TextField(db_index=True)),
                ("phase", models.TextField()),
                ("deleted_at", models.DateTimeField(null=True)),
                ("facts", core.fields.StructField(cluster.pod_facts.PodFacts)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("deleted_at", None)),
                        fields=["namespace", "phase"],
                        name="present_pod_by_namespace",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="StoredObject",
            fields=[
                ("uid", models.TextField(primary_key=True, serialize=False)),
                ("resource_version", models.TextField()),
                ("source", models.TextField()),
                ("namespace", models.TextField()),
                ("name", models.TextField()),
                ("body", models.JSONField()),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["source", "namespace", "name"], name="cluster_sto_source_c433d0_idx"
                    )
                ],
            },
        ),
    ]
