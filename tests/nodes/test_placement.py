import pytest

from nodes.facts import Taint
from nodes.placement import Demand, Room, Toleration, largest_job, place
from tests.support.gpus import GPU, described, node, pod, state_of


def room(name, gpus, cpu=64, pods=10, **more):
    return Room(name, {GPU: gpus, "cpu": cpu, "pods": pods}, **more)


def test_free_cards_on_different_nodes_do_not_make_one_large_pod():
    rooms = [room("a", 3), room("b", 3)]

    assert place([Demand({GPU: 3}, pods=2)], rooms).nodes == {"a": 1, "b": 1}
    assert place([Demand({GPU: 4})], rooms).obstacles == {f"short of {GPU}": 2}


def test_the_largest_pods_choose_first():
    assert place([Demand({GPU: 1}, pods=2), Demand({GPU: 4})], [room("a", 4), room("b", 2)]).fits


@pytest.mark.parametrize(
    ("only", "obstacle"),
    [
        (room("a", 8, cpu=1, labels={"pool": "x"}), "short of cpu"),
        (room("a", 8, pods=0, labels={"pool": "x"}), "short of pods"),
        (room("a", 8, labels={"pool": "y"}), "not selected"),
        (room("a", 8, labels={"pool": "x"}, taints=[Taint("own", "NoSchedule")]), "tainted"),
        (room("a", 8, labels={"pool": "x"}, is_open=False), "not ready or cordoned"),
    ],
)
def test_each_obstacle_is_named(only, obstacle):
    placement = place([Demand({GPU: 1, "cpu": 2}, selectors={"pool": "x"})], [only])

    assert (placement.homeless, placement.obstacles) == (1, {obstacle: 1})


@pytest.mark.parametrize(
    ("taint", "toleration", "fits"),
    [
        (Taint("own", "NoSchedule", "a"), Toleration("own", value="a"), True),
        (Taint("own", "NoSchedule", "a"), Toleration("own", value="b"), False),
        (Taint("own", "NoExecute"), Toleration("own", "Exists", effect="NoSchedule"), False),
        (Taint("own", "NoExecute"), Toleration(operator="Exists"), True),
        (Taint("own", "PreferNoSchedule"), Toleration("other"), True),
        (Taint(GPU, "NoSchedule", "present"), Toleration("other"), True),
    ],
)
def test_tolerations(taint, toleration, fits):
    demand = Demand({GPU: 1}, tolerations=[toleration])

    assert place([demand], [room("a", 1, taints=[taint])]).fits is fits


def test_the_largest_job_is_as_wide_as_the_emptiest_usable_node():
    rooms = [
        room("a", 4),
        room("b", 4),
        room("c", 1),
        room("d", 8, is_open=False),
        room("e", 8, pods=0),
    ]

    assert largest_job(GPU, rooms) == Demand({GPU: 4}, pods=2)
    assert largest_job(GPU, rooms[3:]) is None


def test_pods_without_gpus_take_room_too():
    state = state_of(node({GPU: 8}, labels=described(8)), pod("a", {GPU: 2}), pod("b", {"cpu": 60}))

    assert (state.room.free[GPU], state.room.free["cpu"], state.room.free["pods"]) == (6, 4, 108)
