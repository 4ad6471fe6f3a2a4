"""How many tests a loop that learns has under way. It reads their results in the order it began.

The number does not depend on the workers, so neither do the tests.
"""

WIDTH = 16
# Later on a result can wait. With more tests than workers under way, none waits for a slow one.
_LAG, _WIDEST = 8, 4  # an eighth of the tests so far, up to so many times the width


def under_way(finished: int, width: int = WIDTH) -> int:
    return max(width, min(finished // _LAG, _WIDEST * width))
