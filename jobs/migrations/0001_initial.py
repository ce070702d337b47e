import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import core.fields
import jobs.status


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("type", models.TextField()),
                ("namespace", models.TextField()),
                ("name", models.TextField()),
                (
                    "arena_uid",
                    models.TextField(
                        default="", help_text="Who made it, if it was made with Arena."
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("resource", models.TextField()),
                ("uid", models.TextField(null=True, unique=True)),
                ("report", core.fields.StructField(jobs.status.Report, default=jobs.status.Report)),
                (
                    "removed_at",
                    models.DateTimeField(
                        help_text="When the object was seen to be gone.", null=True
                    ),
                ),
                (
                    "intent",
                    models.TextField(
                        choices=[("", "None"), ("create", "Create"), ("discard", "Discard")],
                        default="",
                    ),
                ),
                ("stopped_by", models.TextField()),
                ("stopped_at", models.DateTimeField(null=True)),
                (
                    "deleted_at",
                    models.DateTimeField(help_text="Lists leave it out from then on.", null=True),
                ),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("QUEUING", "Queuing"),
                            ("PENDING", "Pending"),
                            ("RUNNING", "Running"),
                            ("SUCCEEDED", "Succeeded"),
                            ("FAILED", "Failed"),
                            ("SUSPENDED", "Suspended"),
                            ("RESTARTING", "Restarting"),
                            ("SCALING", "Scaling"),
                            ("STOPPED", "Stopped"),
                        ],
                        default="",
                    ),
                ),
                ("reason", models.TextField()),
                ("requested_gpus", models.IntegerField(default=0)),
                ("allocated_gpus", models.IntegerField(default=0)),
                ("chief_name", models.TextField()),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="jobs",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Definition",
            fields=[
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="jobs.job",
                    ),
                ),
                (
                    "spec",
                    models.JSONField(
                        help_text="As submitted; null if it was made elsewhere.", null=True
                    ),
                ),
                (
                    "manifests",
                    models.JSONField(
                        default=list, help_text="[resource, body] for what we create."
                    ),
                ),
                (
                    "latest",
                    models.TextField(help_text="The object's JSON as last seen in the cluster."),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LogPart",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "run",
                    models.TextField(
                        help_text="The pod's UID, the container, and its restarts by then."
                    ),
                ),
                ("number", models.IntegerField()),
                (
                    "file",
                    models.FileField(
                        help_text="Gzipped lines, each with its timestamp.",
                        max_length=500,
                        upload_to="",
                    ),
                ),
                (
                    "stamp",
                    models.TextField(help_text="With `ordinal`, where the next part takes up."),
                ),
                ("ordinal", models.BigIntegerField()),
                ("is_last", models.BooleanField()),
                ("problem", models.TextField(help_text="Why the rest could not be fetched.")),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="log_parts",
                        to="jobs.job",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Transition",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("QUEUING", "Queuing"),
                            ("PENDING", "Pending"),
                            ("RUNNING", "Running"),
                            ("SUCCEEDED", "Succeeded"),
                            ("FAILED", "Failed"),
                            ("SUSPENDED", "Suspended"),
                            ("RESTARTING", "Restarting"),
                            ("SCALING", "Scaling"),
                            ("STOPPED", "Stopped"),
                        ]
                    ),
                ),
                ("reason", models.TextField()),
                ("at", models.DateTimeField()),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="transitions",
                        to="jobs.job",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["created_at", "id"], name="jobs_job_created_45443d_idx"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["namespace", "name"], name="jobs_job_namespa_1b36a3_idx"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("intent", ""), _negated=True),
                fields=["intent"],
                name="job_with_intent",
            ),
        ),
        migrations.AddConstraint(
            model_name="logpart",
            constraint=models.UniqueConstraint(fields=("run", "number"), name="one_log_part"),
        ),
    ]
