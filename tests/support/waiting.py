import time


def eventually(check, timeout=30, pause=0.1):
    """Returns the first true result of `check`. A failed assertion in it counts as not yet."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            result = check()
            assert result, f"still {result!r} after {timeout} s"
        except AssertionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(pause)
        else:
            return result
