"""Time is counted in whole microseconds, so that times which are equal on paper tie."""

TICKS_PER_DAY = 86_400_000_000
NEVER = 2**62


def ticks(days: float) -> int:
    return round(days * TICKS_PER_DAY)
