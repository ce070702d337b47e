"""The one way in: every route to a new job ends in `submit`."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import asdict
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID, uuid4

import msgspec
from django.utils import timezone

from cluster.errors import ClusterError, Unreachable
from cluster.gateway import kubernetes
from core.errors import Clash, NotAllowed, Refusal
from jobs import drafts, kinds, launch, policy, progress
from jobs.admission import admit, changes, kueue
from jobs.admission.ledger import Ledger
from jobs.admission.line import Fate, Outlook
from jobs.arena import records
from jobs.drafts import PREVIEW_ID, Draft
from jobs.importing.spec import ManifestSpec, well_formed
from jobs.kinds.spec import JobSpec
from jobs.models import Definition, Intent, Job
from jobs.presets import accelerators
from jobs.signals import accepted
from jobs.status import Report
from teams import audit
from teams.models import User

DOUBLE_CLICK = timedelta(seconds=10)

Claim = Callable[[Job], None]  # runs in the transaction that records the job, and may refuse it


class Plan(NamedTuple):
    draft: Draft
    report: Report
    outlook: Outlook
    ledger: Ledger  # that the outlook goes by


class NameTaken(Clash):
    def __init__(self, holder: Job) -> None:
        taken, field = f"{holder.namespace} already has a job named “{holder.name}”", "name"
        if (serving := holder.report.serving) and serving.version:
            taken, field = f"{serving.name} already has a version “{serving.version}”", "version"
        super().__init__(f"{taken}. Choose another {field}, or delete that job first.", field=field)
        self.holder = holder


def plan(spec: JobSpec, user: User, job_id: UUID = PREVIEW_ID) -> Plan:
    """What submitting would create. It calls nothing and changes nothing."""
    if not user.access.may_submit_to(spec.namespace):
        raise NotAllowed(f"You may not submit jobs to {spec.namespace}.", field="namespace")
    with well_formed("manifest") if isinstance(spec, ManifestSpec) else nullcontext():
        return _plan(spec, user, job_id)


def _plan(spec: JobSpec, user: User, job_id: UUID) -> Plan:
    site = drafts.current_site(job_id)
    draft = drafts.draft(spec, site)
    manifests = draft.manifests
    policy.enforce(manifests, user, spec.namespace)
    accelerators.equip(manifests[0])
    manifests += records.enrol(manifests, spec, user, site)
    resource, body = manifests[0]
    ledger = Ledger(spec.namespace)
    if queue := ledger.quota.kueue_queue:
        kueue.label(manifests[0], queue, site)
    asked = kinds.BY_RESOURCE[resource.name].report(body)
    outlook = admit.foresee(ledger, user, manifests[0])
    return Plan(draft, msgspec.structs.replace(asked, status=Report().status), outlook, ledger)


def submit(spec: JobSpec, user: User, *, claim: Claim | None = None) -> Job:
    """Returns a job that queues or has all its objects. A `Refusal` leaves nothing behind.

    With a `claim` nobody waits for the answer, so an outage is no refusal: Celery creates the
    objects after it.
    """
    with audit.recording(user, "job.submit", spec.name, namespace=spec.namespace) as details:
        job = _submit(spec, user, claim)
        details.append(f"{job.type}, GPUs: {job.requested_gpus}, id: {job.pk}")
    return job


def submit_once(spec: JobSpec, user: User) -> Job:
    """For pages, where a form may be sent twice."""
    try:
        return submit(spec, user)
    except NameTaken as taken:
        twin = taken.holder
        is_fresh = twin.owner_id == user.pk and timezone.now() - twin.created_at < DOUBLE_CLICK
        if is_fresh and twin.definition.spec == spec.chosen():
            return twin
        raise


def _submit(spec: JobSpec, user: User, claim: Claim | None) -> Job:
    job_id = uuid4()
    planned = plan(spec, user, job_id)
    planned.draft.check_installed()
    kubernetes().check_writable()
    if planned.outlook.fate == Fate.WAITS:
        with suppress(Unreachable) if claim else nullcontext():
            launch.rehearse(planned.draft.manifests)
    with admit.locked(spec.namespace):
        job = _record(job_id, spec, user, planned)
        if claim:
            claim(job)
    if job.intent != Intent.CREATE:
        return job
    try:
        return launch.create_objects(job)
    except Refusal as refusal:
        if claim and isinstance(refusal, Unreachable):
            return job
        with progress.editing(job.pk) as failed:
            if failed.intent != Intent.CREATE:  # we took so long that Celery has done it
                return failed
            failed.intent, failed.intent_at = Intent.DISCARD, timezone.now()
            changes.release([failed])
        with suppress(ClusterError):  # Celery tries again
            launch.remove_objects(failed)
        raise


def _record(job_id: UUID, spec: JobSpec, user: User, planned: Plan) -> Job:
    """The row comes first, so that no object can exist without our knowing whose it is."""
    name = planned.draft.manifests[0].body["metadata"]["name"]  # a service's has its version
    holders = Job.objects.holding_names().filter(namespace=spec.namespace)
    if holder := holders.filter(name=name).first():
        raise NameTaken(holder)
    if serving := planned.report.serving:
        for other in holders.filter(service=serving.name):
            if other.report.serving and other.report.serving.version == serving.version:
                raise NameTaken(other)
            if other.owner_id and not user.access.may_control(other.namespace, other.owner_id):
                # Its versions share their requests.
                raise NotAllowed(f"The service {serving.name} is someone else's.", field="name")
    job = Job(
        id=job_id,
        type=spec.type,
        namespace=spec.namespace,
        name=name,
        owner=user,
        resource=planned.draft.manifests[0].resource.name,
        report=planned.report,
    )
    job.name_model(planned.draft.manifests[0].body["metadata"]["labels"])
    admit.admit(job, planned.draft.manifests[0])
    Definition.objects.create(
        job=job,
        spec=spec.chosen(),
        warnings=planned.draft.warnings,
        manifests=[(asdict(resource), body) for resource, body in planned.draft.manifests],
    )
    if job.intent != Intent.CREATE:
        accepted.send(Job, job=job)
    return job
