import pytest

from tests.support.gpus import GPU, dcgm, described, node, pod, readings_of, state_of

FOUR = node({GPU: 4}, labels=described(4))
SLICED = node({GPU: 8}, labels=described(2, gpu_replicas=4))


def util(card, value, name=None, **labels):
    return dcgm(
        "DEV_GPU_UTIL",
        card,
        value,
        **({"namespace": "research", "pod": name} if name else {}),
        **labels,
    )


@pytest.mark.parametrize("value", ["NaN", "+Inf", "-1", "101", "2147483632", "4294967295"])
def test_an_absurd_reading_is_missing_and_not_averaged(value):
    state = state_of(FOUR, metrics=util(0, 80) + util(1, value))

    assert [card.reading.utilization for card in state.cards] == [80, None, None, None]
    assert state.figures.utilization == 80


def test_a_glitch_in_one_replica_does_not_hide_the_other():
    [card] = readings_of(util(0, 4294967295, replica="a") + util(0, 60, replica="b"))

    assert card.utilization == 60


def test_the_exporter_tells_which_card_a_pod_holds_but_never_holds_one():
    metrics = util(0, 0, "dcgm-exporter-x") + util(2, 90, "a") + util(3, 0, "b")

    state = state_of(
        FOUR, pod("a", {GPU: 1}), pod("b", {GPU: 1}), pod("dcgm-exporter-x", {}), metrics=metrics
    )

    assert [card.state for card in state.cards] == ["free", "free", "busy", "idle"]
    assert {uid: list(cards) for uid, cards in state.uses.items()} == {"a": [2], "b": [3]}


def test_a_pod_has_its_cards_heat_and_errors_and_the_power_only_of_a_whole_one():
    ours = {"namespace": "research", "pod": "a"}
    figures = {"DEV_GPU_TEMP": 70, "DEV_POWER_USAGE": 300, "DEV_XID_ERRORS": 31}
    metrics = "".join(dcgm(name, 0, value, **ours) for name, value in figures.items())

    whole, part = (
        state_of(n, pod("a", {GPU: 1}), metrics=metrics).uses["a"][0] for n in (FOUR, SLICED)
    )

    assert (whole.temperature, whole.power, whole.xid) == (70, 300, 31)
    assert (part.temperature, part.power, part.xid) == (70, None, 31)


def test_a_card_that_is_only_assumed_lends_its_holder_no_readings():
    state = state_of(FOUR, pod("a", {GPU: 1}), metrics=util(0, 70))

    assert state.cards[0].tenants[0].is_assumed
    assert state.uses == {}


def test_a_hardware_error_tells_which_card_is_the_unhealthy_one():
    advertised = node({GPU: 4}, {GPU: 3}, described(4))

    told = state_of(advertised, metrics=dcgm("DEV_XID_ERRORS", 1, 79)).cards
    untold = state_of(advertised).cards

    assert [(c.card.index, c.is_assumed) for c in told if c.is_unhealthy] == [(1, False)]
    assert [(c.card.index, c.is_assumed) for c in untold if c.is_unhealthy] == [(3, True)]


def test_a_shared_cards_figure_is_neither_summed_nor_credited_to_one_pod():
    copies = util(0, 90, "a", vgpu="0") + util(0, 90, "b", vgpu="1")

    state = state_of(SLICED, pod("a", {GPU: 1}), pod("b", {GPU: 1}), metrics=copies)

    assert state.cards[0].reading.utilization == 90
    assert state.uses == {}


def test_no_card_is_called_free_while_a_slice_may_be_on_it():
    state = state_of(SLICED, pod("a", {GPU: 1}))

    assert [card.state for card in state.cards] == ["uncertain", "uncertain"]


def test_arenas_exporter_has_a_shared_cards_memory_in_parts():
    def used(name, gibibytes, replica):
        labels = f'uuid="GPU-0",minor_number="0",allocate_mode="share",replica="{replica}"'
        workload = f'namespace_name="research",pod_name="{name}"'
        return f"nvidia_gpu_memory_used_bytes{{{labels},{workload}}} {gibibytes * 2**30}\n"

    [card] = readings_of(used("a", 2, 0) + used("a", 2, 1) + used("b", 3, 0))

    assert card.memory_used == 5 * 1024
    assert card.pods["research/b"].memory_used == 3 * 1024


def test_under_mig_the_false_zero_is_ignored_and_a_missing_instance_is_not_idle():
    def instance(number, profile):
        return {"GPU_I_ID": number, "GPU_I_PROFILE": profile}

    known = util(0, 0) + dcgm("PROF_GR_ENGINE_ACTIVE", 0, 0.7, **instance(1, "3g.40gb"))
    silent = dcgm("DEV_FB_USED", 0, 10, **instance(2, "2g.20gb"))

    assert readings_of(known)[0].utilization == pytest.approx(30)
    assert readings_of(known + silent)[0].utilization is None


def test_legacy_and_lower_case_spellings_are_read():
    labels = 'gpu="1",uuid="GPU-1",pod_name="a",pod_namespace="research"'

    [card] = readings_of(f"dcgm_fi_dev_gpu_util{{{labels}}} 40")

    assert (card.index, card.uuid, card.utilization, list(card.pods)) == (
        1,
        "GPU-1",
        40,
        ["research/a"],
    )
