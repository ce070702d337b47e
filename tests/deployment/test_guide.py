"""A second release, set up as docs/deployment.md says: single sign-on, and Redis over TLS."""

from contextlib import ExitStack
from socket import create_connection

import pytest
from websockets.sync.client import connect

from jobs.kinds.batch import JOBS
from jobs.kinds.tensorboard import DEPLOYMENTS
from launcher import loopback, programs
from launcher.supervisor import Child, Supervisor
from tests.deployment.installation import CHART, START_SECONDS
from tests.support.company import PUBLIC_URL, Company, identity_provider, name_of
from tests.support.objects import batch_job
from tests.support.people import unique
from tests.support.stack import QUICK
from tests.support.waiting import eventually

pytestmark = [pytest.mark.tier("deployment"), pytest.mark.timeout(START_SECONDS)]

NAMESPACE = "guide"
COMPONENTS = ("web", "watcher", "worker", "beat")


@pytest.fixture(scope="module")
def redis_url(stack, tmp_path_factory):
    port, password, credentials = loopback.free_port(), unique(), stack.api.credentials
    command = [
        *(programs.find("redis-server"), "--bind", loopback.HOST, "--requirepass", password),
        *("--port", "0", "--tls-port", str(port), "--tls-auth-clients", "no", "--save", ""),
        *("--tls-cert-file", credentials.certificate, "--tls-key-file", credentials.key),
    ]
    with Supervisor() as supervisor:
        supervisor.start(Child("redis", command, folder=tmp_path_factory.mktemp("redis")))
        supervisor.wait_until(lambda: loopback.is_listening(port), "Redis")
        yield f"rediss://:{password}@{loopback.HOST}:{port}/0"


@pytest.fixture(scope="module")
def company(stack, kube, redis_url):
    with ExitStack() as cleanup:
        issuer, provider = cleanup.enter_context(identity_provider())
        secret = stack.secret | {
            "DATABASE_URL": stack.database.create_database(NAMESPACE),
            "REDIS_URL": f"{redis_url}?ssl_ca_certs=/authority/ca.crt",
            "GPUDECK_SSO_CLIENT_SECRET": "example",
        }
        authority = {"ca.crt": stack.api.credentials.certificate.read_text()}
        stack.install(
            NAMESPACE,
            "read-only",  # so that it leaves the first release's jobs alone
            {"gpudeck": secret, "authority": authority},
            publicUrl=PUBLIC_URL,
            sso={"issuer": issuer, "clientId": "gpudeck"},
            prometheus={"url": stack.sandbox.prometheus.url},
            extraVolumes=[{"name": "authority", "secret": {"secretName": "authority"}}],
            extraVolumeMounts=[{"name": "authority", "mountPath": "/authority"}],
            env=QUICK,
            **{component: {"replicas": 1} for component in COMPONENTS},
        )
        stack.migrate(NAMESPACE)
        company = Company(loopback.free_port(), provider, kube, cleanup)
        company.pods = {name: stack.containers(NAMESPACE, name, 1)[0] for name in COMPONENTS}
        web = company.pods["web"]
        listening = [f"--host={loopback.HOST}", f"--port={company.port}"]
        for container in company.pods.values():
            container.start(*(listening if container is web else []))
            cleanup.callback(container.stop)
        eventually(lambda: web.passes("readinessProbe", company.port), START_SECONDS)
        company.enter_as_admin(web.exec("gpudeck", "admin_link").stdout.strip())
        yield company


def test_the_doctor_finds_every_process_and_the_provider(company):
    def healthy():
        result = company.pods["web"].exec("gpudeck", "doctor")
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    assert "Single sign-on through http" in eventually(healthy, 120)


def test_someone_signs_on_by_their_group_and_their_page_is_live(company, kube):
    ada, group = unique(), unique()
    namespace = company.team(member=[group])

    browser, _ = company.sign_in(ada, groups=[group])

    assert name_of(browser) == ada
    with connect(
        PUBLIC_URL.replace("https", "ws") + "/ws/jobs/",
        sock=create_connection((loopback.HOST, company.port)),
        origin=PUBLIC_URL,
        additional_headers={"Cookie": f"gpudeck_session={browser.cookies['gpudeck_session']}"},
    ) as socket:
        kube.create(JOBS, batch_job(namespace, "announced", "true"))
        eventually(lambda: "announced" in socket.recv(60), 60)
    assert [each.log for each in company.pods.values() if "redis" in each.log.lower()] == []


def test_a_redis_with_an_unknown_certificate_is_refused(company, redis_url):
    result = company.pods["web"].exec("env", f"REDIS_URL={redis_url}", "gpudeck", "doctor")

    assert "certificate verify failed" in result.stdout


def test_an_upgrade_whose_migration_fails_replaces_no_pod(company, stack, kube):
    """The sandbox's nodes have no image, so there the migration cannot even start."""
    before = kube.get(DEPLOYMENTS, NAMESPACE, "gpudeck-web")["spec"]
    upgrade = ["upgrade", "gpudeck", CHART, "--namespace", NAMESPACE, "--timeout", "4m"]

    with pytest.raises(AssertionError, match="pre-upgrade hooks failed"):
        stack.helm(*upgrade, "--values", CHART / "ci/read-only-values.yaml", "--set=image.tag=v2")

    assert kube.get(DEPLOYMENTS, NAMESPACE, "gpudeck-web")["spec"] == before
    assert kube.get(JOBS, NAMESPACE, "gpudeck-migrate")["status"]["failed"] == 3
