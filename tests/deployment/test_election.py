"""Of the chart's two watchers and two beats, one each leads."""

import pytest

from cluster.models import StoredObject
from cluster.resources import NAMESPACES
from tests.support.people import unique
from tests.support.waiting import eventually

pytestmark = pytest.mark.tier("deployment")


def leads(container):
    return container.log.rfind("Leading") > container.log.rfind("Standing by")


def leader_and_standby(pair):
    eventually(lambda: all("Standing by" in each.log for each in pair), 90)
    eventually(lambda: sum(map(leads, pair)) == 1, 90)
    return sorted(pair, key=leads, reverse=True)


def test_standbys_take_over_from_frozen_leaders_who_then_write_nothing(stack, kube, team):
    leaders, standbys = zip(*map(leader_and_standby, (stack.watchers, stack.beats)), strict=True)
    name = unique()
    mirrored = StoredObject.objects.filter(name=name)

    for leader in leaders:
        leader.process.suspend()
    try:
        kube.create(NAMESPACES, NAMESPACES.manifest({"name": name}))
        eventually(lambda: all(map(leads, standbys)) and mirrored.exists(), 90)
        mirrored.delete()  # the old watcher still has it to write, and would put it back
    finally:
        for leader in leaders:
            leader.process.resume()
    eventually(lambda: not any(map(leads, leaders)), 90)

    assert not mirrored.exists()

    for standby in standbys:
        standby.process.terminate()
    eventually(lambda: all(map(leads, leaders)) and mirrored.exists(), 90)
    for standby in standbys:
        standby.stop()
        standby.start()
    team.member.wait_for(team.submit(), status="SUCCEEDED")
