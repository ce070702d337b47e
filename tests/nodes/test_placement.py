import pytest

from cluster.scheduling import NodeRules, Toleration
from nodes.facts import Taint
from nodes.placement import Demand, Room, fits_in_any_order, largest_job, place, together
from tests.support.gpus import GPU, described, node, pod, state_of


def room(name, gpus, cpu=64, pods=10, **more):
    free = {GPU: gpus, "cpu": cpu, "pods": pods}
    return Room(name, free, free, **more)


def test_free_cards_on_different_nodes_do_not_make_one_large_pod():
    rooms = [room("a", 3), room("b", 3)]

    assert place([Demand({GPU: 3}, pods=2)], rooms).nodes == {"a": 1, "b": 1}
    assert place([Demand({GPU: 4})], rooms).stuck


def test_small_pods_may_spoil_the_room_of_large_ones():
    demands = together([Demand({GPU: 1}), Demand({GPU: 4}), Demand({GPU: 1})])
    rooms = [room("a", 4), room("b", 2)]

    assert not place(demands, rooms).stuck
    assert not fits_in_any_order(demands, rooms)


def test_a_launcher_spoils_nothing_where_it_fits_beside_the_workers():
    demands = together([Demand({"cpu": 1}), Demand({GPU: 8, "cpu": 32}, pods=2)])

    assert fits_in_any_order(demands, [room("a", 8), room("b", 8)])
    assert not fits_in_any_order(demands, [room("a", 8), room("b", 8, cpu=32)])


@pytest.mark.parametrize(
    ("taint", "toleration", "fits"),
    [
        (Taint("own", "NoSchedule", "a"), Toleration("own", value="a"), True),
        (Taint("own", "NoSchedule", "a"), Toleration("own", value="b"), False),
        (Taint("own", "NoExecute"), Toleration("own", "Exists", effect="NoSchedule"), False),
        (Taint("own", "NoExecute"), Toleration(operator="Exists"), True),
        (Taint("own", "PreferNoSchedule"), Toleration("other"), True),
    ],
)
def test_tolerations(taint, toleration, fits):
    demand = Demand({GPU: 1}, rules=NodeRules(tolerations=[toleration]))

    assert demand.may_use(room("a", 1, taints=[taint])) is fits


def test_the_largest_job_is_as_wide_as_the_emptiest_usable_node():
    rooms = [
        room("a", 4),
        room("b", 4, taints=[Taint(GPU, "NoSchedule", "present")]),
        room("c", 1),
        room("d", 8, is_ready=False),
        room("e", 8, pods=0),
    ]

    assert largest_job(GPU, rooms) == (4, 2)
    assert largest_job(GPU, rooms[3:]) is None


def test_pods_without_gpus_take_room_too():
    state = state_of(node({GPU: 8}, labels=described(8)), pod("a", {GPU: 2}), pod("b", {"cpu": 60}))

    assert (state.room.free[GPU], state.room.free["cpu"], state.room.free["pods"]) == (6, 4, 108)
