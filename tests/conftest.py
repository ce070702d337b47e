"""One real `gpudeck up` serves the whole session, and this process shares its database.

Nothing is rolled back between tests: each works in a team and a namespace of its own.
"""

from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

import pytest
from django.conf import settings
from hypothesis import settings as hypothesis_settings

from cluster.errors import NotFound
from cluster.gateway import kubernetes
from cluster.resources import NAMESPACES, PODS, Resource
from jobs.admission.models import Reservation
from jobs.kinds.batch import JOBS
from jobs.kinds.serving.base import REPLICA_SETS
from jobs.kinds.tensorboard import DEPLOYMENTS
from jobs.schedules.models import Schedule
from teams.access import Role
from teams.models import Team, TeamQuota, User
from tests.deployment.installation import installed
from tests.deployment.reused import REUSED
from tests.support.loops import stop_the_loop
from tests.support.people import Person, unique
from tests.support.recipients import mail_server
from tests.support.stack import running
from tests.support.visitors import Visitor
from tests.support.waiting import eventually

pytest_plugins = ["tests.support.tabs"]

SERVICE_ACCOUNTS = Resource("", "v1", "serviceaccounts", "ServiceAccount")

hypothesis_settings.register_profile("fixed", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("fixed")

TIERS = ("deployment", "faults", "node", "operators")
# Workers take files in this order, so that none is left with a long one at the end.
SLOWEST = (
    *("pages/", "dashboard/test_routes", "jobs/importing/", "jobs/kinds/test_contract"),
    *("dashboard/test_up", "jobs/answers/", "jobs/admission/", "jobs/serving/", "nodes/"),
    *("teams/test_deployment", "models_registry/", "jobs/"),
)


def pytest_addoption(parser):
    parser.addoption("--shared", type=Path, help="a folder of upstream CRDs and samples")
    parser.addoption("--tier", choices=TIERS, help="run this tier in place of the usual tests")
    parser.addoption("--deployed", action="store_true", help="on the chart and PostgreSQL")


def pytest_collection_modifyitems(config, items):
    def tier_of(item):
        marker = item.get_closest_marker("tier")
        return marker and marker.args[0]

    def place_of(item):
        places = (n for n, start in enumerate(SLOWEST) if item.nodeid.startswith(f"tests/{start}"))
        return next(places, len(SLOWEST))

    tier = config.getoption("--tier")
    reused = REUSED if tier == "deployment" else ()
    chosen = (item for item in items if tier_of(item) == tier or item.nodeid.startswith(reused))
    items[:] = sorted(chosen, key=place_of)


@pytest.fixture(scope="session")
def shared(request):
    folder = request.config.getoption("--shared")
    if folder is None:
        pytest.skip("needs --shared")
    assert (folder / "samples").is_dir(), f"{folder} has no samples"
    return folder


@pytest.fixture(scope="session")
def mailbox():
    with mail_server() as mailbox:
        yield mailbox


@pytest.fixture(scope="session")
def stack(django_db_blocker, mailbox, pytestconfig):
    is_deployed = pytestconfig.option.deployed or pytestconfig.option.tier == "deployment"
    started = (installed if is_deployed else running)(
        settings.DATA_DIR, GPUDECK_EMAIL_URL=mailbox.url
    )
    with started as stack, stack.attached(), django_db_blocker.unblock():
        yield stack
        stop_the_loop()


@pytest.fixture(scope="session")
def kube(stack):
    """The sandbox's API server, as its admin."""
    return kubernetes()


@pytest.fixture
def person(stack):
    """Makes a `Person` out of a new user."""
    with ExitStack() as cleanup:

        def make(name, **fields):
            user = User.objects.create_user(f"{name}-{unique()}", **fields)
            # Samples all name the same Kubernetes user, whose jobs would stay this person's.
            cleanup.callback(User.objects.filter(pk=user.pk).update, kubernetes_name="")
            return Person(user, stack.url, cleanup)

        yield make


@pytest.fixture
def visitor(stack):
    """Makes a `Visitor`."""
    with ExitStack() as cleanup:
        yield lambda url=stack.url: cleanup.enter_context(Visitor(url))


class Cast:
    """A team, and the people around it. Each is made when first asked for."""

    def __init__(self, namespace, person):
        self.namespace = namespace
        self.row = Team.objects.create(name=namespace, namespace=namespace)
        self._person = person

    member = cached_property(lambda self: self._join("member", Role.MEMBER))
    teammate = cached_property(lambda self: self._join("teammate", Role.MEMBER))
    viewer = cached_property(lambda self: self._join("viewer", Role.VIEWER))
    lead = cached_property(lambda self: self._join("lead", Role.ADMIN))
    outsider = cached_property(lambda self: self._person("outsider"))
    admin = cached_property(lambda self: self._person("admin", is_superuser=True))

    def submit(self, **spec):
        return self.member.submit(self.namespace, **spec)

    def _join(self, name, role):
        joiner = self._person(name)
        self.row.memberships.create(user=joiner.user, role=role)
        return joiner


@pytest.fixture
def make_team(kube, person):
    namespaces = []

    def has_service_account(namespace):
        try:
            return kube.get(SERVICE_ACCOUNTS, namespace, "default")
        except NotFound:
            return None

    def make():
        namespace = f"team-{unique()}"
        kube.create(NAMESPACES, NAMESPACES.manifest({"name": namespace}))
        namespaces.append(namespace)
        eventually(lambda: has_service_account(namespace))
        return Cast(namespace, person)

    yield make
    at_once = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
    for namespace in namespaces:  # so that the next test finds the GPUs free
        for model in (Schedule, Reservation):  # or more jobs would start
            model.objects.filter(namespace=namespace).delete()
        TeamQuota.objects.filter(team__namespace=namespace).delete()  # or a timer keeps checking it
        for resource in (JOBS, DEPLOYMENTS, REPLICA_SETS, PODS):
            kube.json("DELETE", resource.path(namespace), body=at_once)


@pytest.fixture
def team(make_team):
    return make_team()
