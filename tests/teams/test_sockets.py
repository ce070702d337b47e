import pytest
from websockets.exceptions import InvalidStatus

from tests.support.people import assert_closes, receive_until


def test_a_socket_sends_the_current_state_and_then_each_change(team):
    job = team.submit(name="first", gpuCount=100)
    listing = team.viewer.socket("/ws/jobs/")
    page = team.viewer.socket(f"/ws/jobs/{job['id']}/")
    assert "Pending" in receive_until(listing, "first")

    team.member.api.post(f"jobs/{job['id']}/stop/")

    assert "first" in receive_until(listing, "Stopped by", timeout=12)
    assert "ask-delete" not in receive_until(page, "Stopped by", timeout=12)


def test_a_socket_carries_only_what_its_user_may_see(team, make_team):
    other = make_team()
    theirs = team.admin.socket("/ws/jobs/")
    ours = team.member.socket("/ws/jobs/")

    other.submit(name="not-ours", gpuCount=100)
    receive_until(theirs, "not-ours")
    team.submit(name="our-own", gpuCount=100)

    assert "not-ours" not in receive_until(ours, "our-own")


def test_sockets_refuse_outsiders_strangers_and_other_origins(team, stack):
    path = f"/ws/jobs/{team.submit(gpuCount=100)['id']}/"
    team.teammate.session_key = "unknown-session"

    for who, address, origin in [
        (team.outsider, path, None),
        (team.teammate, "/ws/jobs/", None),
        (team.member, path, "https://elsewhere.example"),
        (team.member, path, stack.url.rpartition(":")[0] + ":1"),
        (team.member, "/ws/jobs/?status=nonsense", None),
        (team.member, "/ws/nothing/", None),
    ]:
        with pytest.raises(InvalidStatus, match="403"):
            who.socket(address, origin)


def test_signing_out_ends_the_sessions_sockets(team):
    socket = team.member.socket("/ws/jobs/")
    receive_until(socket, "job-list")

    team.member.web.post("/sign-out/")

    assert_closes(socket, 4403)
