"""Each check yields findings. One that raises has failed, and the checks that need it wait."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from dashboard.doctor import access, gpu_metrics, installation
from dashboard.doctor.findings import Finding, Grade


class Check(NamedTuple):
    subject: str
    run: Callable[[], Iterator[Finding]]
    fix: str = ""  # for when it raises
    needs: tuple[str, ...] = ()


CHECKS = [
    Check("Database", installation.database, "Check DATABASE_URL, or --data-dir."),
    Check("Redis", installation.redis, "Check REDIS_URL, or start `gpudeck up`."),
    Check("Processes", installation.processes, needs=("Redis",)),
    Check(
        "Saved logs",
        installation.storage,
        "Check the volume's owner and room, or GPUDECK_S3_BUCKET and the AWS_ variables.",
    ),
    Check(
        "Sign-in",
        installation.sign_in,
        "Check GPUDECK_SSO_ISSUER. REQUESTS_CA_BUNDLE names a private authority's certificate.",
        ("Database",),
    ),
    Check(
        "Cluster",
        access.cluster,
        "Check GPUDECK_KUBECONFIG, or the pod's service account and network policies.",
    ),
    Check("Permissions", access.permissions, needs=("Cluster", "Database")),
    Check("Mirror", access.mirror, needs=("Database",)),
    Check("Operators", access.operators, needs=("Database", "Mirror")),
    Check(
        "GPU metrics",
        gpu_metrics.check,
        "Check GPUDECK_PROMETHEUS_URL, and its _TOKEN and _CA_FILE.",
        ("Database", "Redis"),
    ),
]


def examine() -> Iterator[tuple[str, Finding]]:
    broken = set()
    for subject, run, fix, needs in CHECKS:
        if missing := [each for each in needs if each in broken]:
            yield subject, Finding(Grade.NOTE, f"Not checked, since {missing[0]} failed.")
            continue
        try:
            findings = list(run())
        except Exception as error:  # each library has errors of its own
            findings = [Finding(Grade.FAIL, " ".join(str(error).split()), fix)]
        for finding in findings:
            yield subject, finding
            if finding.grade == Grade.FAIL:
                broken.add(subject)
