from django.db import migrations, models

import core.fields
import nodes.facts
import nodes.inventory


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Attachment",
            fields=[
                ("uid", models.TextField(primary_key=True, serialize=False)),
                ("resource_version", models.TextField()),
                ("source", models.TextField()),
                ("node_name", models.TextField(db_index=True)),
                ("body", models.JSONField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="FleetSample",
            fields=[
                (
                    "at",
                    models.BigIntegerField(
                        help_text="Unix time.", primary_key=True, serialize=False
                    ),
                ),
                ("total", models.FloatField()),
                ("allocated", models.FloatField()),
                ("busy", models.FloatField(null=True)),
                ("utilization", models.FloatField(null=True)),
                ("memory", models.FloatField(help_text="Used, in MiB.", null=True)),
                ("power", models.FloatField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Wiring",
            fields=[
                (
                    "subject",
                    models.TextField(
                        help_text="A node's name, or its likeness.",
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("topology", core.fields.StructField(nodes.inventory.Topology)),
            ],
        ),
        migrations.CreateModel(
            name="Node",
            fields=[
                ("uid", models.TextField(primary_key=True, serialize=False)),
                ("resource_version", models.TextField()),
                ("name", models.TextField()),
                (
                    "revision",
                    models.BigIntegerField(default=0, help_text="Changes with facts or inventory."),
                ),
                (
                    "pod_marks",
                    models.JSONField(
                        default=dict, help_text="By UID: its pods as last accounted for."
                    ),
                ),
                ("facts", core.fields.StructField(nodes.facts.NodeFacts)),
                (
                    "inventory",
                    core.fields.StructField(
                        nodes.inventory.Inventory, default=nodes.inventory.Inventory
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["name", "revision"], name="nodes_node_name_236bc2_idx")
                ],
            },
        ),
    ]
