import gc


def settle() -> None:
    """Call once a long-lived process has loaded its code.

    By default the collector walks all of that whenever a few thousand rows are in flight, which
    costs a quarter of the time of a large listing.
    """
    gc.freeze()
    gc.set_threshold(50_000)
