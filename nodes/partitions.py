"""How NVIDIA's cards divide into MIG instances."""

import re

FOUR_SLICE_MODELS = re.compile(r"\bA30\b|RTX PRO 6000", re.IGNORECASE)
PROFILE = re.compile(r"(?:(\d)c\.)?([1-7])g\.(\d{1,4})gb")
SMALLEST_GB = {"A100.*40GB|TESLA A100": 5, "H200": 18, "B200": 23, "GH200|H100 NVL|H20": 12}


def slices_per_card(model: str) -> int:
    return 4 if FOUR_SLICE_MODELS.search(model) else 7


def share_of(profile: str, model: str) -> float | None:
    """The part of a card's compute that one instance has; None if this is no MIG profile."""
    match = PROFILE.search(profile)
    return min(int(match[1] or match[2]) / slices_per_card(model), 1) if match else None


def instances_per_card(profile: str, model: str) -> int | None:
    """In NVIDIA's stock layout that fills a card with this profile."""
    match = PROFILE.search(profile)
    if not match:
        return None
    if profile.endswith("me"):
        return 1
    slices, gigabytes = int(match[2]), int(match[3])
    smallest = (
        gb for pattern, gb in SMALLEST_GB.items() if re.search(rf"\b({pattern})\b", model.upper())
    )
    if slices == 1 and gigabytes >= 1.4 * next(smallest, 10):
        return 4  # each takes twice the memory
    return max(slices_per_card(model) // slices, 1) * (slices // int(match[1] or slices) or 1)
