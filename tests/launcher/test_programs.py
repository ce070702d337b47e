import json
import shutil
from pathlib import Path

import pytest

from launcher import loopback, programs
from launcher.errors import LaunchError


@pytest.fixture
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def no_network(monkeypatch):
    monkeypatch.setattr(programs, "CHANNEL", f"http://127.0.0.1:{loopback.free_port()}/channel")


@pytest.fixture
def no_builds(monkeypatch, tmp_path):
    index = tmp_path / "channel" / "noarch" / "repodata.json"
    index.parent.mkdir(parents=True)
    index.write_text(json.dumps({"packages": {}}))
    monkeypatch.setattr(programs, "CHANNEL", (tmp_path / "channel").as_uri())


def test_a_program_fetched_once_needs_no_network(request):
    fetched = programs.find("redis-server")
    request.getfixturevalue("no_network")

    assert programs.find("redis-server") == fetched
    assert fetched.is_file()


def test_a_failed_download_is_one_sentence(empty_cache, no_network):
    with pytest.raises(LaunchError, match=r"\ACould not download etcd from [^\n]+\.\Z"):
        programs.find("etcd")


def test_without_a_build_the_program_comes_from_path(empty_cache, no_builds, monkeypatch):
    monkeypatch.setitem(programs.PACKAGES, "sh", ("shell", "1"))

    assert programs.find("sh") == Path(shutil.which("sh"))


def test_without_a_build_or_path_it_says_what_to_install(empty_cache, no_builds, monkeypatch):
    monkeypatch.setenv("PATH", "")

    with pytest.raises(LaunchError, match="install etcd on PATH"):
        programs.find("etcd")
