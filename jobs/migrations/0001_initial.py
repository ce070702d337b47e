import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import core.fields
import jobs.admission.models
import jobs.diagnosis.answer
import jobs.history.traces
import jobs.notifications.sealing
import jobs.status


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("teams", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="AcceleratorProfile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("resource", models.TextField(unique=True)),
                ("terms", models.JSONField(help_text="Its `Profile`.")),
            ],
            options={
                "ordering": ["resource"],
            },
        ),
        migrations.CreateModel(
            name="Books",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("counted_until", models.DateTimeField(null=True)),
                ("currency", models.TextField(default="USD")),
                (
                    "prices",
                    models.JSONField(default=dict, help_text="Of an allocated GPU-hour, by model."),
                ),
            ],
        ),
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
                    "model_name",
                    models.TextField(default="", help_text="Of the model that it trains or uses."),
                ),
                ("model_version", models.TextField(default="")),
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
                ("intent_at", models.DateTimeField(null=True)),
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
                (
                    "service",
                    models.TextField(default="", help_text="The service that it is a version of."),
                ),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "paused_at",
                    models.DateTimeField(help_text="Set from suspension until it runs.", null=True),
                ),
                (
                    "paused_seconds",
                    models.IntegerField(default=0, help_text="Of the pauses that are over."),
                ),
                (
                    "failed_on",
                    models.TextField(
                        default="", help_text="The node of the pod that failed first."
                    ),
                ),
                (
                    "examine_at",
                    models.DateTimeField(help_text="When Celery is to look closer.", null=True),
                ),
                ("needs_logs", models.BooleanField(default=False, help_text="For that look.")),
                (
                    "diagnosis",
                    core.fields.StructField(
                        jobs.diagnosis.answer.Diagnosis, default=jobs.diagnosis.answer.Diagnosis
                    ),
                ),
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
            name="Gate",
            fields=[
                ("namespace", models.TextField(primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name="GpuHistory",
            fields=[
                ("pod_uid", models.TextField(primary_key=True, serialize=False)),
                ("job_id", models.UUIDField(db_index=True)),
                ("summary", core.fields.StructField(jobs.history.traces.Summary)),
                ("traces", core.fields.StructField(jobs.history.traces.Traces)),
            ],
        ),
        migrations.CreateModel(
            name="IdlePolicy",
            fields=[
                (
                    "team",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="teams.team",
                    ),
                ),
                ("warn_after", models.DurationField()),
                ("stop_after", models.DurationField(help_text="From the warning.")),
            ],
        ),
        migrations.CreateModel(
            name="Preferences",
            fields=[
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("in_page", models.JSONField(null=True)),
                ("by_mail", models.JSONField(null=True)),
                ("mail_error", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Workload",
            fields=[
                ("uid", models.TextField(primary_key=True, serialize=False)),
                ("resource_version", models.TextField()),
                ("namespace", models.TextField()),
                ("name", models.TextField()),
                ("owner_uid", models.TextField(db_index=True)),
                ("is_active", models.BooleanField()),
                ("verdict", models.TextField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Account",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "level",
                    models.SmallIntegerField(choices=[(1, "Person"), (2, "Team"), (3, "Site")]),
                ),
                ("namespace", models.TextField()),
                ("user_id", models.BigIntegerField(help_text="0 if we know of no owner.")),
                ("username", models.TextField()),
                ("model", models.TextField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("level", "namespace", "user_id", "model"), name="one_account"
                    )
                ],
            },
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
                    core.fields.DocumentField(
                        help_text="As submitted; null if it was made elsewhere.", null=True
                    ),
                ),
                (
                    "manifests",
                    core.fields.DocumentField(
                        default=list, help_text="[resource, body] for what we create."
                    ),
                ),
                (
                    "warnings",
                    models.JSONField(
                        default=dict, help_text="By field, options that may do nothing."
                    ),
                ),
                (
                    "latest",
                    models.TextField(help_text="The object's JSON as last seen in the cluster."),
                ),
            ],
        ),
        migrations.CreateModel(
            name="IdleSpell",
            fields=[
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="jobs.job",
                    ),
                ),
                ("since", models.DateTimeField()),
                ("seen_at", models.DateTimeField()),
                ("is_announced", models.BooleanField(default=False)),
                (
                    "stop_at",
                    models.DateTimeField(help_text="Set when its owner is warned.", null=True),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Destination",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                (
                    "url",
                    jobs.notifications.sealing.SealedField(
                        help_text="Apprise's. It holds secrets, and is never shown."
                    ),
                ),
                ("service", models.TextField()),
                ("events", models.JSONField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("tried_at", models.DateTimeField(null=True)),
                ("error", models.TextField(help_text="Of the latest try.")),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="destinations",
                        to="teams.team",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="IdleDay",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("job_id", models.UUIDField()),
                ("day", models.DateField()),
                ("hours", models.FloatField()),
            ],
            options={
                "indexes": [models.Index(fields=["day", "job_id", "hours"], name="idle_by_day")],
                "constraints": [
                    models.UniqueConstraint(fields=("job_id", "day"), name="one_idle_day")
                ],
            },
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
                (
                    "bytes_so_far",
                    models.BigIntegerField(help_text="Of text, in this part and all before it."),
                ),
                ("saved_at", models.DateTimeField(default=django.utils.timezone.now)),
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
            name="LogTurn",
            fields=[
                ("pod_uid", models.TextField(primary_key=True, serialize=False)),
                (
                    "due_at",
                    models.DateTimeField(
                        help_text="Null once there is no more to save.", null=True
                    ),
                ),
                (
                    "urgency",
                    models.SmallIntegerField(
                        choices=[(0, "Routine"), (1, "Ended"), (2, "Endangered"), (3, "Leaving")],
                        default=0,
                    ),
                ),
                (
                    "endings",
                    models.IntegerField(
                        default=0, help_text="Those that it has been given a turn for."
                    ),
                ),
                ("saved_at", models.DateTimeField(null=True)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("due_at", None), _negated=True),
                        fields=["urgency", "due_at"],
                        name="log_turn_due",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="News",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.TextField(help_text="A repeat of the same thing has the same key.")),
                (
                    "event",
                    models.TextField(
                        choices=[
                            ("started", "Starts"),
                            ("ended", "Succeeds or is stopped"),
                            ("failed", "Fails"),
                            ("idle", "Leaves its GPUs idle"),
                            ("warned", "Is about to be stopped for idling"),
                        ]
                    ),
                ),
                ("headline", models.TextField()),
                ("text", models.TextField()),
                ("at", models.DateTimeField(db_index=True)),
                ("heard_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("is_spread", models.BooleanField(default=False)),
                (
                    "job",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "due_at",
                    models.DateTimeField(help_text="Null once it is sent or given up.", null=True),
                ),
                ("tries", models.SmallIntegerField(default=0)),
                (
                    "tried_at",
                    models.DateTimeField(help_text="Equal for those of one message.", null=True),
                ),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "destination",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="jobs.destination",
                    ),
                ),
                (
                    "news",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="jobs.news"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Notification",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("is_read", models.BooleanField(default=False)),
                (
                    "news",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="jobs.news"),
                ),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Preset",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                ("resources", models.JSONField(help_text="By the names of a job's fields.")),
                (
                    "team",
                    models.ForeignKey(
                        help_text="None for the whole site.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="teams.team",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("author", models.TextField()),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("changed", models.JSONField(help_text="The names of the settings.")),
                (
                    "before",
                    models.JSONField(help_text="The object's spec, labels and annotations."),
                ),
                ("after", models.JSONField()),
                ("is_rollback", models.BooleanField(default=False)),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="revisions",
                        to="jobs.job",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Schedule",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("namespace", models.TextField()),
                ("name", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("spec", core.fields.DocumentField(help_text="What each run submits.")),
                ("terms", models.JSONField(help_text="Its `Timing`.")),
                ("next_run_at", models.DateTimeField(db_index=True, null=True)),
                (
                    "last_number",
                    models.IntegerField(default=0, help_text="In the name of its latest job."),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "outcome",
                    models.TextField(
                        choices=[
                            ("STARTING", "Starting"),
                            ("SUBMITTED", "Submitted"),
                            ("SKIPPED", "Skipped"),
                            ("REFUSED", "Refused"),
                        ],
                        default="STARTING",
                    ),
                ),
                ("note", models.TextField()),
                ("job_name", models.TextField()),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                (
                    "schedule",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="jobs.schedule",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("allocated", models.FloatField()),
                (
                    "measured",
                    models.FloatField(
                        help_text="The allocated hours for which there were readings."
                    ),
                ),
                ("used", models.FloatField()),
                (
                    "idle",
                    models.FloatField(help_text="The measured hours in which a card was not busy."),
                ),
                ("allocated_so_far", models.FloatField()),
                ("measured_so_far", models.FloatField()),
                ("used_so_far", models.FloatField()),
                ("idle_so_far", models.FloatField()),
                (
                    "account",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="jobs.account",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Template",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                (
                    "spec",
                    core.fields.DocumentField(
                        help_text="With no name, no namespace and no secrets."
                    ),
                ),
                ("saved_at", models.DateTimeField(auto_now=True)),
                (
                    "saved_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="teams.team",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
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
        migrations.CreateModel(
            name="Allocation",
            fields=[
                ("pod_uid", models.TextField(primary_key=True, serialize=False)),
                ("namespace", models.TextField()),
                ("node_name", models.TextField()),
                ("devices", models.JSONField(help_text="Its requests, by resource name.")),
                ("started_at", models.DateTimeField()),
                ("ended_at", models.DateTimeField(null=True)),
                ("job_id", models.UUIDField(null=True)),
                (
                    "cards",
                    models.FloatField(default=0, help_text="A share or a slice is a part of one."),
                ),
                ("is_counted", models.BooleanField(default=False, help_text="To its very end.")),
                (
                    "account",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="jobs.account",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("is_counted", False)),
                        fields=["started_at"],
                        name="to_count",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Reservation",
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
                ("namespace", models.TextField()),
                ("demand", core.fields.StructField(jobs.admission.models.Demand)),
                ("granted_at", models.DateTimeField(help_text="Null while it waits.", null=True)),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["namespace", "granted_at"], name="jobs_reserv_namespa_b75683_idx"
                    )
                ],
            },
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                fields=[
                    "created_at",
                    "id",
                    "status",
                    "deleted_at",
                    "intent",
                    "namespace",
                    "name",
                    "type",
                    "owner",
                ],
                name="job_by_age",
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                fields=[
                    "name",
                    "id",
                    "status",
                    "deleted_at",
                    "intent",
                    "namespace",
                    "type",
                    "owner",
                ],
                name="job_by_name",
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                fields=[
                    "requested_gpus",
                    "id",
                    "status",
                    "deleted_at",
                    "intent",
                    "namespace",
                    "name",
                    "type",
                    "owner",
                ],
                name="job_by_gpus",
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                fields=[
                    "status",
                    "deleted_at",
                    "intent",
                    "namespace",
                    "name",
                    "type",
                    "owner",
                    "requested_gpus",
                    "id",
                ],
                name="job_by_status",
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                fields=[
                    "status",
                    "deleted_at",
                    "created_at",
                    "id",
                    "intent",
                    "namespace",
                    "name",
                    "type",
                    "owner",
                ],
                name="job_by_status_and_age",
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                fields=["status", "finished_at", "needs_logs", "deleted_at", "intent", "id"],
                name="job_by_end",
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("removed_at", None)),
                fields=["namespace", "name"],
                name="job_in_cluster",
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("intent", ""), _negated=True),
                fields=["intent"],
                name="job_with_intent",
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("examine_at__isnull", False)),
                fields=["examine_at"],
                name="job_to_examine",
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("failed_on__gt", "")),
                fields=["finished_at"],
                name="job_failed_on_a_node",
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                fields=["model_name", "model_version"], name="jobs_job_model_n_253918_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("service__gt", "")),
                fields=["namespace", "service"],
                name="job_by_service",
            ),
        ),
        migrations.AddConstraint(
            model_name="destination",
            constraint=models.UniqueConstraint(fields=("team", "name"), name="one_destination"),
        ),
        migrations.AddIndex(
            model_name="logpart",
            index=models.Index(
                condition=models.Q(("file", ""), _negated=True),
                fields=["saved_at"],
                name="log_part_by_age",
            ),
        ),
        migrations.AddConstraint(
            model_name="logpart",
            constraint=models.UniqueConstraint(fields=("run", "number"), name="one_log_part"),
        ),
        migrations.AddIndex(
            model_name="news",
            index=models.Index(
                condition=models.Q(("is_spread", False)), fields=["at"], name="news_to_spread"
            ),
        ),
        migrations.AddConstraint(
            model_name="news",
            constraint=models.UniqueConstraint(fields=("job", "key"), name="news_once"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("due_at", None), _negated=True),
                fields=["due_at"],
                name="delivery_due",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["user", "tried_at"], name="jobs_delive_user_id_a24624_idx"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                fields=["destination", "tried_at"], name="jobs_delive_destina_a1f2e3_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="notification",
            index=models.Index(fields=["user", "is_read"], name="jobs_notifi_user_id_c6ad4a_idx"),
        ),
        migrations.AddConstraint(
            model_name="schedule",
            constraint=models.UniqueConstraint(
                fields=("namespace", "name"), name="one_schedule_per_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="tally",
            constraint=models.UniqueConstraint(fields=("account", "day"), name="one_tally_a_day"),
        ),
        migrations.AddConstraint(
            model_name="template",
            constraint=models.UniqueConstraint(
                fields=("team", "name"), name="one_template_per_name"
            ),
        ),
    ]
