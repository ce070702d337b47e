import time

from tests.support.waiting import eventually

PATIENCE = 120  # for all that has no promised time


def calmly(check, timeout=PATIENCE):
    """As `eventually`, for checks so costly that they would slow down what they wait for."""

    def after_a_pause():
        time.sleep(0.3)
        return check()

    return eventually(after_a_pause, timeout)
