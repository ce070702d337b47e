"""One job for each value of a variable. Each is an ordinary job, and goes through `submit`."""

import re
from string import Template
from typing import Annotated, NamedTuple

from django.utils.text import slugify
from pydantic import AfterValidator

from core.errors import Refusal
from jobs import drafts, submit
from jobs.kinds import BY_TYPE
from jobs.kinds.base import Family
from jobs.kinds.spec import JobSpec, Options, option
from jobs.kinds.values import SHORTEST_NAME_LIMIT, Text, VariableName
from jobs.models import Job
from jobs.policy.masking import SECRET_NAME
from teams.models import User

MOST_JOBS = 100
NAME_LIMIT = SHORTEST_NAME_LIMIT - len(f"-{MOST_JOBS}")
TELLING = re.compile(r"[A-Za-z0-9][\w.+-]{0,11}", re.ASCII)  # too short to be a secret token


def _enough(given: list[str]) -> list[str]:
    if not 2 <= len(given) <= MOST_JOBS:
        raise ValueError(f"Give from 2 to {MOST_JOBS} values, not {len(given):,}.")
    return given


class Sweep(Options):
    variable: Annotated[
        VariableName,
        option("Variable", about="The command reads it, as in --lr $LR.", example="LR"),
    ]
    values: Annotated[
        list[Text],
        AfterValidator(_enough),
        option("Values", about="One job starts for each."),
    ]


class Outcome(NamedTuple):
    jobs: list[Job]
    remaining: list[str]  # the values from the one that was refused on
    problem: str = ""


def suits(spec_type: type[JobSpec], job_type: str) -> bool:
    return "envs" in spec_type.model_fields and BY_TYPE[job_type].family != Family.SERVING


def specs_of(spec: JobSpec, sweep: Sweep) -> list[JobSpec]:
    if not suits(type(spec), spec.type):
        raise Refusal("A sweep needs a job that takes variables, and that ends.", field="type")
    chosen, variable = spec.chosen(), sweep.variable
    if variable in chosen.get("secretEnvs", {}):
        raise Refusal(f"{variable} comes from a secret already.", field="variable")
    specs = []
    for name, value in zip(_names(spec.name, sweep), sweep.values, strict=True):
        own = {"name": name, "envs": {**chosen.get("envs", {}), variable: value}}
        if spec.model_source:  # or all their versions would name the same files
            own["modelSource"] = Template(spec.model_source).safe_substitute({variable: value})
        specs.append(drafts.restore(chosen | own))
    return specs


def check(spec: JobSpec, sweep: Sweep, user: User) -> tuple[list[JobSpec], submit.Plan]:
    """Plans the first job and refuses what can be foreseen, so a sweep seldom starts by half."""
    specs = specs_of(spec, sweep)
    first = submit.plan(specs[0], user)
    holders = Job.objects.holding_names().filter(namespace=spec.namespace)
    if holder := holders.filter(name__in=[each.name for each in specs]).first():
        raise submit.NameTaken(holder)
    return specs, first


def start(spec: JobSpec, sweep: Sweep, user: User) -> Outcome:
    """Stops at the first refusal. Jobs that have started by then keep running."""
    jobs: list[Job] = []
    specs, _ = check(spec, sweep, user)
    for each in specs:
        try:
            jobs.append(submit.submit(each, user))
        except Refusal as refusal:
            if not jobs:
                raise
            problem = f"{len(jobs)} of the jobs started, but {each.name} did not. {refusal}"
            return Outcome(jobs, sweep.values[len(jobs) :], problem)
    return Outcome(jobs, [])


def _names(stem: str, sweep: Sweep) -> list[str]:
    """Named after their values where all of those allow it, and else numbered."""
    if len(stem) > NAME_LIMIT:
        raise Refusal(f"A sweep's name has {NAME_LIMIT} characters at most.", field="name")
    given = sweep.values
    names = [f"{stem}-{slugify(re.sub(r'[._]', '-', value))}" for value in given]
    are_fit = len(set(names)) == len(names) and max(map(len, names)) <= SHORTEST_NAME_LIMIT
    if are_fit and all(map(TELLING.fullmatch, given)) and not SECRET_NAME.search(sweep.variable):
        return names
    return [f"{stem}-{number}" for number in range(1, len(given) + 1)]
