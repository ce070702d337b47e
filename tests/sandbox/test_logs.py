import re

import pytest

from cluster.errors import Invalid

RAW = b"10%\r20%\n\n\x1b[1mbold\xe2\x96\n" + b"x" * 400_000 + b"\ntail"
STAMP = rb"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}Z "


def test_the_log_holds_raw_bytes_and_answers_every_option(start_pod):
    pod = start_pod(
        r"printf '10%%\r20%%\n\n\033[1mbold\342\226\n'; "
        r"head -c 400000 /dev/zero | tr '\0' x; printf '\ntail'"
    )
    pod.wait("Succeeded")

    assert pod.log() == RAW
    assert pod.log(follow="true") == RAW
    assert pod.log(tailLines=0) == b""
    assert pod.log(tailLines=1) == b"tail"
    assert pod.log(tailLines=99) == RAW
    assert pod.log(limitBytes=5) == RAW[:5]
    assert pod.log(sinceSeconds=3600) == RAW
    assert pod.log(sinceTime="2100-01-01T00:00:00Z") == b""
    assert re.subn(STAMP, b"", pod.log(timestamps="true")) == (RAW, 5)
    with pytest.raises(Invalid, match="previous terminated container"):
        pod.log(previous="true")


def test_since_starts_at_the_first_line_of_that_second(start_pod):
    pod = start_pod("echo old; sleep 1.2; echo new; echo newer")
    pod.wait("Succeeded")
    lines = [line.split() for line in pod.log(timestamps="true").decode().splitlines()]
    second = lines[-1][0][:19]

    expected = [text for stamp, text in lines if stamp >= second]

    assert pod.log(sinceTime=f"{second}Z").decode().split() == expected


def test_a_follower_gets_a_million_lines_once_each(start_pod):
    pod = start_pod("seq 1000000; exec sleep 600")
    pod.wait("Running")
    expected = b"".join(b"%d\n" % number for number in range(1, 1_000_001))

    with pod.open_log(follow="true") as log:
        assert log.read(len(expected)) == expected
        pod.delete()
        assert log.read() == b""
