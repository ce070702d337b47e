import gzip
import os
import subprocess

import pytest

from dashboard.backups.layout import tables
from jobs.models import LogPart
from tests.support.people import unique
from tests.support.stack import MANAGE
from tests.support.waiting import eventually

pytestmark = [pytest.mark.tier("deployment"), pytest.mark.timeout(600)]


def gpudeck(folder, *arguments, database_url="", **options):
    command = [*MANAGE, *arguments, "--data-dir", folder]
    variables = os.environ | {"DATABASE_URL": database_url}
    return subprocess.run(command, env=variables, capture_output=True, check=False, **options)


def succeeds(result):
    assert result.returncode == 0, result.stderr
    return result.stdout


def rows_in(stack, url, table):
    """As PostgreSQL itself spells them."""
    return sorted(stack.database.query(f'SELECT to_jsonb(t)::text FROM "{table}" t', url=url))


def test_a_backup_goes_through_sqlite_and_back_with_every_row_and_log(stack, team, tmp_path):
    job = team.submit(command="echo kept", gpuCount=1)
    team.member.wait_for(job, status="SUCCEEDED")
    team.member.api.delete(f"jobs/{job['id']}/").raise_for_status()
    part = eventually(LogPart.objects.filter(job=job["id"]).exclude(file="").first)
    team.row.destinations.create(name="chat", url="json://localhost/hidden", events=[])
    cookie = team.member.session_key.encode()
    direct, detoured = (stack.database.create_database(unique()) for _ in range(2))
    file = tmp_path / "backup.tar.gz"

    backup = succeeds(stack.webs[0].exec("gpudeck", "backup", "-", text=False))
    succeeds(gpudeck(tmp_path / "a", "restore", "-", database_url=direct, input=backup))
    succeeds(gpudeck(tmp_path / "sqlite", "restore", "-", input=backup))
    succeeds(gpudeck(tmp_path / "sqlite", "backup", file))
    said = succeeds(gpudeck(tmp_path / "b", "restore", file, database_url=detoured))

    for table in tables():
        assert rows_in(stack, direct, table) == rows_in(stack, detoured, table), table
    for table in ("teams_user", "teams_token", "teams_auditentry", "jobs_destination"):
        assert rows_in(stack, detoured, table) == rows_in(stack, stack.database.url, table) != []
    assert (tmp_path / "b/files" / part.file.name).read_bytes() == part.file.read()
    assert b"localhost/hidden" not in gzip.decompress(backup)
    assert cookie not in gzip.decompress(backup)
    assert b"another secret key" in said
    assert file.stat().st_mode & 0o777 == 0o600
    # New rows get new ids.
    succeeds(gpudeck(tmp_path / "b", "token", team.member.name, database_url=detoured))

    before = rows_in(stack, detoured, "teams_token")
    cut = backup[:-4]
    for options, words in ([], b"has users or jobs"), (["--replace"], b"not a whole"):
        result = gpudeck(tmp_path / "b", "restore", "-", *options, database_url=detoured, input=cut)
        assert words in result.stderr
    assert rows_in(stack, detoured, "teams_token") == before

    anew = ["restore", file, "--replace", "--other-cluster"]
    succeeds(gpudeck(tmp_path / "b", *anew, database_url=detoured))
    assert rows_in(stack, detoured, "teams_token") == rows_in(stack, direct, "teams_token")
    assert rows_in(stack, detoured, "cluster_identity") == []


def test_a_running_deployment_is_not_restored_over(stack):
    result = stack.webs[0].exec("gpudeck", "restore", "--replace", "-", input="")

    assert "A watcher or a beat is using this database" in result.stderr
