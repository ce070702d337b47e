"""Reads the output of `nvidia-smi topo -m`, as it looks after a terminal and a clipboard."""

import re

from core.errors import Refusal
from nodes.inventory import MOST_CARDS, Topology

LONGEST = 200_000

UNDERLINE = re.compile(r"\x1b?\[\d*m")
GPU = re.compile(r"GPU(\d+)", re.IGNORECASE)
HEADER = re.compile(r"\W*GPU0\b(?!\W*X\b)", re.IGNORECASE)
AFFINITY = re.compile(r"\b(CPU\s+Affinity|NUMA\s+Affinity|GPU\s+NUMA\s+ID)\b", re.IGNORECASE)
LINK = re.compile(r"\s*(NV\d+|PIX|PXB|PHB|NODE|SYS|SOC|X)")  # a paste can fuse cells
NUMA = re.compile(r"[\d,-]+")


def parse(text: str) -> Topology:
    if len(text) > LONGEST:
        raise _refusal(f"This is longer than {LONGEST:,} characters.")
    lines = [line for line in UNDERLINE.sub("", text).splitlines() if line.strip()]
    headers = [number for number, line in enumerate(lines) if HEADER.match(line)]
    if not headers:
        raise _refusal("There is no header row that starts with GPU0. Paste the whole output.")
    if len(headers) > 1:
        raise _refusal("There is more than one header row. Paste the output of one node.")
    header = lines[headers[0]]
    columns = re.findall(r"[\w./:-]+", AFFINITY.split(header)[0])
    cards = [name.upper() for name in columns if GPU.fullmatch(name)]
    if cards != [f"GPU{index}" for index in range(min(len(cards), MOST_CARDS))]:
        raise _refusal(f"The header must name GPU0, GPU1 and so on in order, at most {MOST_CARDS}.")
    rows = [_row(card, lines[headers[0] + 1 :], len(columns)) for card in cards]
    links = [cells[: len(cards)] for cells, _ in rows]
    _check(links)
    has_numa = re.search(r"NUMA\s+Affinity", header, re.IGNORECASE)
    numa = [rest[1] if len(rest) > 1 and NUMA.fullmatch(rest[1]) else "" for _, rest in rows]
    return Topology(
        source="nvidia-smi",
        links=links,
        nics=columns[len(cards) :],
        nic_links=[cells[len(cards) :] for cells, _ in rows],
        numa=numa if has_numa and any(numa) else [],
    )


def _row(card: str, lines: list[str], width: int) -> tuple[list[str], list[str]]:
    """A card's links, and the affinities after them."""
    found = [match[1] for line in lines if (match := re.match(rf"\W*{card}\b(.*)", line.upper()))]
    if len(found) != 1:
        raise _refusal(f"There must be one row for {card}, and there are {len(found)}.")
    rest, cells = found[0], list[str]()
    while match := LINK.match(rest):
        cells.append(match[1].replace("SOC", "SYS"))
        rest = rest[match.end() :]
    if len(cells) != width:
        stop = f", up to “{rest.split()[0][:20]}”" if rest.split() else ""
        raise _refusal(f"The row {card} has {len(cells)} links{stop}; the header has {width}.")
    return cells, rest.split()


def _check(links: list[list[str]]) -> None:
    for one, row in enumerate(links):
        for other, link in enumerate(row):
            if (link == "X") != (one == other):
                raise _refusal(f"The row GPU{one} must have X in its own column, and only there.")
            if link != links[other][one]:
                raise _refusal(
                    f"GPU{one} to GPU{other} is {link}, but the way back is {links[other][one]}."
                )


def _refusal(message: str) -> Refusal:
    return Refusal(message, field="text")
