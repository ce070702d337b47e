import pytest

from core.errors import Refusal
from nodes.nvidia_smi import parse

OUTPUT = (
    "\t\x1b[4mGPU0\tGPU1\tNIC0\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID\x1b[0m\n"
    "GPU0\t X \tNV4\tPIX\t0-7,16-23\t0\t\tN/A\n"
    "GPU1\tNV4\t X \tNODE\t8-15,24-31\t1\t\tN/A\n"
    "NIC0\tPIX\tNODE\t X \t\t\t\t\n"
    "\nLegend:\n\n  X    = Self\n\nNIC Legend:\n\n  NIC0: mlx5_0\n"
)


@pytest.mark.parametrize(
    "text",
    [
        OUTPUT,
        OUTPUT.replace("\x1b", ""),
        OUTPUT.expandtabs().lstrip(),
        OUTPUT.replace("\n", "\r\n"),
        OUTPUT.replace("\t", "\N{NO-BREAK SPACE}"),
        OUTPUT.replace("NV4\tPIX", "NV4PIX"),
        f"\N{BYTE ORDER MARK}{OUTPUT}",
        f"root@gpu0:~# nvidia-smi topo -m\n{OUTPUT}root@gpu0:~# ",
    ],
)
def test_a_paste_reads_like_the_output_itself(text):
    topology = parse(text)

    assert topology.links == [["X", "NV4"], ["NV4", "X"]]
    assert (topology.nics, topology.nic_links) == (["NIC0"], [["PIX"], ["NODE"]])
    assert topology.numa == ["0", "1"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header row"),
        (OUTPUT * 2, "more than one header"),
        (OUTPUT.split("\nGPU1")[0], "one row for GPU1"),
        (OUTPUT.replace("NV4\tPIX", "NV4\tWIFI"), "GPU0 has 2 links, up to “WIFI”"),
        (OUTPUT.replace("NV4\tPIX", "SYS\tPIX"), "the way back is NV4"),
        (OUTPUT + "-" * 200_000, "longer than"),
    ],
    ids=lambda value: value[:20],
)
def test_anything_else_is_refused_with_its_cause(text, cause):
    with pytest.raises(Refusal, match=cause):
        parse(text)
