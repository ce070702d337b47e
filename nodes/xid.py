"""What NVIDIA's XID codes suggest. The exporter repeats the last one long after the event."""

HARDWARE = {
    48: "double-bit ECC error",
    64: "row remapping failed",
    74: "NVLink error",
    79: "fell off the bus",
    95: "uncontained ECC error",
    140: "unrecovered ECC error",
    143: "failed to initialize",
}
ADVICE = [
    ({13, 31, 43, 45, 68, 109}, "usually the application's fault"),
    ({63, 92, 94}, "degraded memory; reset the card when it is idle"),
    ({61, 62, 119, 120, 154, *range(144, 151)}, "a driver, firmware or fabric error"),
]


def explain(code: int) -> str:
    if code in HARDWARE:
        return f"{HARDWARE[code]}; drain the node"
    return next((advice for codes, advice in ADVICE if code in codes), "see NVIDIA's XID catalog")
