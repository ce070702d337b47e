import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("jobs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Numbering",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("namespace", models.TextField()),
                ("name", models.TextField()),
                ("last", models.IntegerField(default=0)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("name", "namespace"), name="one_numbering")
                ],
            },
        ),
        migrations.CreateModel(
            name="RegisteredModel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("namespace", models.TextField()),
                ("name", models.TextField()),
                ("description", models.TextField()),
                ("tags", models.JSONField(default=dict)),
                ("aliases", models.JSONField(default=dict, help_text="Version numbers by alias.")),
                (
                    "former_names",
                    models.JSONField(default=dict, help_text="The last number given under each."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ModelVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.IntegerField()),
                ("description", models.TextField()),
                ("source", models.TextField(help_text="Only text: it is never opened.")),
                (
                    "location",
                    models.TextField(
                        help_text="The source, or what a `models:` source stands for."
                    ),
                ),
                ("run_id", models.TextField()),
                ("run_link", models.TextField()),
                ("tags", models.JSONField(default=dict)),
                (
                    "stage",
                    models.TextField(
                        choices=[
                            ("None", "None"),
                            ("Staging", "Staging"),
                            ("Production", "Production"),
                            ("Archived", "Archived"),
                        ],
                        default="None",
                    ),
                ),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("PENDING_REGISTRATION", "Pending"),
                            ("FAILED_REGISTRATION", "Failed"),
                            ("READY", "Ready"),
                        ],
                        default="READY",
                    ),
                ),
                ("status_message", models.TextField()),
                (
                    "author",
                    models.TextField(
                        help_text="The owner's name, or whom an imported version names."
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "job",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="trained_version",
                        to="jobs.job",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="models_registry.registeredmodel",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "number",
                    models.IntegerField(help_text="Of the version, if it is about one.", null=True),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("actor", models.TextField(help_text="A user name; empty if it was GPUDeck.")),
                ("text", models.TextField()),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="history",
                        to="models_registry.registeredmodel",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="registeredmodel",
            constraint=models.UniqueConstraint(fields=("name", "namespace"), name="one_model"),
        ),
        migrations.AddIndex(
            model_name="modelversion",
            index=models.Index(
                fields=["model", "status", "stage"], name="models_regi_model_i_6e8743_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="modelversion",
            index=models.Index(fields=["run_id"], name="models_regi_run_id_1886df_idx"),
        ),
        migrations.AddIndex(
            model_name="modelversion",
            index=models.Index(
                condition=models.Q(("status", "PENDING_REGISTRATION")),
                fields=["status"],
                name="pending_version",
            ),
        ),
        migrations.AddConstraint(
            model_name="modelversion",
            constraint=models.UniqueConstraint(fields=("model", "number"), name="one_version"),
        ),
    ]
