"""Timing and printing that the benchmarks share."""

import math
import time


def best_time(work, seconds=1.0, least=3):
    """The shortest time of several calls, and the last result. A call that is slow is not repeated as often."""
    best, began, calls = math.inf, time.perf_counter(), 0
    while calls < (1 if best > 3 * seconds and calls else least) or time.perf_counter() - began < seconds / 3:
        start = time.perf_counter()
        result = work()
        best, calls = min(best, time.perf_counter() - start), calls + 1
    return best, result


def geometric_mean(ratios):
    return math.exp(sum(map(math.log, ratios)) / len(ratios))


def row(*cells):
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def heading(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    print("|" + "---|" * len(columns))
