import psutil
import pytest

from launcher.errors import LaunchError
from launcher.supervisor import Child, Supervisor
from tests.support.processes import is_alive
from tests.support.waiting import eventually


def shell(script, folder, **options):
    return Child("worker", ["sh", "-c", script], folder=folder, **options)


def test_a_death_during_start_up_ends_the_wait_with_the_childs_last_words(tmp_path):
    with Supervisor() as supervisor:
        supervisor.start(shell("echo starting; echo disk is full; exit 3", tmp_path))

        with pytest.raises(LaunchError, match=r"worker exited with status 3 .*disk is full"):
            supervisor.wait_until(lambda: False, "the worker")


def test_a_child_is_restarted_until_it_keeps_dying(tmp_path):
    with Supervisor() as supervisor:
        supervisor.start(shell("echo run >> runs; kill -KILL $$", tmp_path))

        with pytest.raises(LaunchError, match=r"worker was killed by signal 9.*keeps failing"):
            supervisor.keep_running()

    assert (tmp_path / "runs").read_text().split() == ["run"] * 4


def test_leaving_ends_stubborn_children_and_their_own(tmp_path):
    with Supervisor() as supervisor:
        child = shell("trap '' TERM; sleep 600 & wait", tmp_path, grace_seconds=0.1)
        supervisor.start(child)
        [grandchild] = eventually(psutil.Process(supervisor.pid(child)).children)

    eventually(lambda: not is_alive(grandchild))
