"""Why did it fail? Finds the pod that went wrong first, and words its cause. Pure."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import IntEnum, auto
from functools import cached_property

from django.utils import timezone

from cluster.models import Pod
from cluster.pod_facts import Container, Spell
from jobs.diagnosis.answer import Diagnosis, one_line, sentence
from jobs.diagnosis.reading import MATCHED_CHARACTERS, Clue, Line, clue_in, excerpt, rule_in
from jobs.diagnosis.rules import PYTHON, RULES, UNKNOWN, Rule
from jobs.logs.cut_off import was_cut_off
from jobs.models import Job
from jobs.status import Status

SAME_INCIDENT = timedelta(hours=1)  # NCCL's longest default timeout is half of it
RECOVERED_AFTER = timedelta(minutes=10)  # when the kubelet forgets its back-off too
DETAIL_LIMIT = 160
MIB = 2**20

_BY_REASON = {reason: rule for rule in RULES for reason in rule.reasons}
_BY_EXIT_CODE = {code: rule for rule in RULES for code in rule.exit_codes}


class Standing(IntEnum):
    """What a pod's trouble says about its job's. The lowest is blamed."""

    CAUSE = auto()
    HINT = auto()  # an exception that its process may have survived
    SYMPTOM = auto()
    CLEARED = auto()  # away by the controller, when the job had failed


@dataclass
class Suspect:
    """A pod that ended badly, or whose container did."""

    pod: Pod
    container: Container | None
    ending: Spell
    tail: list[Line] = field(default_factory=list)

    @classmethod
    def of(cls, job: Job, pod: Pod) -> "Suspect | None":
        containers = (each for each in pod.facts.containers if not each.is_sidecar)
        endings = [(each, end) for each in containers if (end := _bad_end(job, pod, each))]
        if endings:
            return cls(pod, *min(endings, key=lambda e: e[1].finished_at or pod.facts.created_at))
        is_disrupted = pod.facts.disruption and pod.facts.terminating
        return cls(pod, None, Spell()) if pod.phase == "Failed" or is_disrupted else None

    @property
    def ended_at(self) -> datetime:
        facts = self.pod.facts
        ended_at = self.ending.finished_at or facts.killed_by or facts.settled_at
        return ended_at or facts.started_at or facts.created_at

    @property
    def is_previous_run(self) -> bool:
        return bool(self.container and self.ending is self.container.last_state.terminated)

    @property
    def was_deleted(self) -> bool:
        """Whether its pod's removal may be what ended it."""
        return self.pod.facts.terminating and not self.is_previous_run

    def was_cleared_after(self, verdict: datetime | None) -> bool:
        """Whether it ended only because its job had been declared failed."""
        is_late = verdict is not None and self.ended_at > verdict
        return is_late and self.was_deleted and not self.official

    @cached_property
    def clue(self) -> Clue | None:
        return clue_in(self.tail, self.ending.exit_code)

    @cached_property
    def official(self) -> tuple[Rule, str] | None:
        """The cause, where Kubernetes knows it. The log then shows only its effects."""
        facts = self.pod.facts
        reasons = (facts.status, facts.disruption, self.ending.reason)
        rule = next(filter(None, map(_BY_REASON.get, reasons)), None)
        said = rule_in(self.ending.message[:MATCHED_CHARACTERS]) if rule else None
        return said or ((rule, "") if rule else None)

    @property
    def finding(self) -> tuple[Rule, str]:
        if self.official:
            return self.official
        code, clue = self.ending.exit_code, self.clue
        by_code = _BY_EXIT_CODE.get(code or 0)
        if clue and not (clue.is_stale and by_code):
            return clue.rule, clue.detail
        return (by_code, "") if by_code else (UNKNOWN, str(code or ""))

    def order(self, first_end: datetime) -> tuple[Standing, datetime]:
        rule, clue = self.finding[0], self.clue
        lived_on = self.was_deleted or (self.pod.is_active and not self.is_previous_run)
        if clue and rule is clue.rule and not clue.is_stale:
            if lived_on and clue.at > first_end:
                return Standing.CLEARED, clue.at
            if rule.is_symptom:
                return Standing.SYMPTOM, clue.at
            return Standing.HINT if lived_on and rule is PYTHON else Standing.CAUSE, clue.at
        was_cleared = self.was_deleted and not self.official
        # Kubernetes gives whole seconds, and a log's last line may tell which came first.
        ended_at = max([self.ended_at, *(line.at for line in self.tail[-1:])])
        return Standing.CLEARED if was_cleared else Standing.CAUSE, ended_at


def _bad_end(job: Job, pod: Pod, container: Container) -> Spell | None:
    state, last = container.state, container.last_state.terminated
    if was_cut_off(job, pod, container):
        return last
    if pod.phase == "Succeeded":
        return None
    if state.terminated:
        return state.terminated if state.terminated.exit_code else None
    if not (last and last.exit_code):
        return None
    if state.running:  # between two crashes, or well again
        since = last.started_at or last.finished_at or timezone.now()
        return last if container.restarts > 1 and timezone.now() - since < RECOVERED_AFTER else None
    return last


def suspects_of(job: Job, pods: list[Pod]) -> list[Suspect]:
    """Those of its last failure, or what is wrong with it now. The likeliest comes first."""
    found = [suspect for pod in pods if (suspect := Suspect.of(job, pod))]
    if not found:
        return []
    member = job.object_kind.member
    if job.is_finished:
        since = max(each.ended_at for each in found) - SAME_INCIDENT
        found = [each for each in found if each.ended_at >= since]
        # Of a rank's attempts, the last that failed by itself.
        found.sort(key=lambda each: (not each.was_deleted, each.ended_at))
        latest = {member(each.pod.facts.labels): each for each in found}
        found = list(latest.values()) if job.object_kind.index_labels else found
    else:
        alive = (p for p in pods if p.phase == "Succeeded" or _is_alive(p))
        manned = {member(pod.facts.labels) for pod in alive}
        found = [
            each
            for each in found
            if each.pod.deleted_at is None
            and (each.pod.facts.disruption or not each.pod.facts.terminating)
            and (_is_alive(each.pod) or member(each.pod.facts.labels) not in manned)
        ]
    first_end = min((each.ended_at for each in found), default=timezone.now())
    return sorted(found, key=lambda each: (each.order(first_end), each.pod.name))


def _is_alive(pod: Pod) -> bool:
    return pod.is_active and not pod.facts.terminating


def survivors_of(pods: list[Pod], suspects: list[Suspect]) -> list[Suspect]:
    """Pods that still ran when their job failed. A rank may hang after its error."""
    known = {each.pod.uid for each in suspects}
    since = suspects[0].ended_at
    return [
        Suspect(pod, main, Spell())
        for pod in pods
        if pod.uid not in known and not (pod.deleted_at and pod.deleted_at < since)
        for main in [next(each for each in pod.facts.containers if not each.is_init)]
        if main.state.running
    ]


def culprit_of(
    suspects: list[Suspect], survivors: list[Suspect], tails: Mapping[str, list[Line]]
) -> Suspect:
    """`tails` are by pod UID."""

    def read(some: list[Suspect]) -> list[Suspect]:
        return [replace(each, tail=tails.get(each.pod.uid, [])) for each in some]

    hung = [each for each in read(survivors) if each.clue and not each.clue.is_stale]
    # A clock that shows whole seconds may hide up to one.
    first_end = suspects[0].ended_at + timedelta(seconds=1)
    return min(read(suspects) + hung, key=lambda each: each.order(first_end))


def describe(job: Job, culprit: Suspect) -> Diagnosis:
    rule, detail = culprit.finding
    pod, clue = culprit.pod, culprit.clue
    shows_it = clue is not None and clue.rule is rule
    if culprit.tail and (shows_it or not culprit.official):
        evidence = clue.evidence if clue and shows_it else excerpt(culprit.tail)
        source = f"From the log of {pod.name}"
    else:
        evidence, source = _in_kubernetes_words(culprit), f"Kubernetes, about {pod.name}"
    is_stale = bool(clue and shows_it and clue.is_stale and not culprit.official)
    advice = rule.advice
    if rule is UNKNOWN and not culprit.tail:
        advice = "It printed nothing, or its log could not be read."
    return Diagnosis(
        cause=rule.cause,
        summary=sentence(_summary(job, culprit, _deed(rule, detail, culprit, is_stale=is_stale))),
        advice=advice,
        evidence=evidence,
        source=source,
        pod=pod.name,
        node=pod.node_name,
        is_certain=rule.is_certain and not is_stale,
    )


def _deed(rule: Rule, detail: str, culprit: Suspect, *, is_stale: bool) -> str:
    if rule.cause == "host-memory" and (limit := culprit.pod.facts.limits.get("memory")):
        detail = f" at its limit of {memory_size(limit)}"
    if rule.cause == "killed" and culprit.was_deleted:
        return "was deleted while it ran"
    if not detail and rule is UNKNOWN:
        return "ended, and Kubernetes does not say why"
    if not detail and rule.cause == "missing-command":
        return "could not find its command in its image"
    deed = rule.deed.format(detail if rule is not PYTHON else one_line(detail, DETAIL_LIMIT))
    return f"probably {deed}" if is_stale else deed


def memory_size(size: float) -> str:
    mebibytes = max(round(size / MIB), 1)
    return f"{mebibytes}Mi" if mebibytes % 1024 else f"{mebibytes // 1024}Gi"


def _summary(job: Job, culprit: Suspect, deed: str) -> str:
    pod, container = culprit.pod, culprit.container
    it = f"its init container “{container.name}”" if container and container.is_init else "it"
    who = _name(job, culprit)
    where = f" on {pod.node_name}" if pod.node_name else ""
    if job.is_finished:
        return f"{who} failed first{where}: {it} {deed}" if who else f"I{it[1:]} {deed}"
    state = "failed and will be retried" if job.status == Status.RESTARTING else "is dead"
    state = "keeps crashing" if _is_alive(pod) else state
    holding = job.allocated_gpus
    held = f", and the job still holds {holding} GPU{'s' * (holding > 1)}" if holding else ""
    return f"{who or 'It'} {state}{held}: {it} {deed}"


def _name(job: Job, culprit: Suspect) -> str:
    """Empty where there is only one pod and one process."""
    kind, labels = job.object_kind, culprit.pod.facts.labels
    member, rank = kind.member(labels), culprit.clue.rank if culprit.clue else None
    if job.report.pods + job.report.operator_pods <= 1:
        return "" if rank is None else f"Rank {rank}"
    if not labels.keys() & kind.index_labels:
        return f"Pod {culprit.pod.name}"
    is_uniform = len(job.report.groups) == 1
    if rank is None:
        return f"Rank {member.number}" if is_uniform else str(member).capitalize()
    return f"Rank {rank}" if is_uniform and rank == member.number else f"Rank {rank} ({member})"


def _in_kubernetes_words(culprit: Suspect) -> list[str]:
    facts, ending = culprit.pod.facts, culprit.ending
    of_pod = f"{facts.status}: {facts.message}" if facts.status in _BY_REASON else ""
    code = "" if ending.exit_code is None else f"exit code {ending.exit_code}"
    of_container = ": ".join(filter(None, [ending.reason, code, ending.message]))
    lines = [facts.disruption, of_pod.rstrip(": "), of_container]
    return list(dict.fromkeys(one_line(line) for line in lines if line))
