"""PRISM files of the Quantitative Verification Benchmark Set, against Storm's sparse engine.

Every row of the set's answers is checked. Give a pattern to run only the rows that match it.
"""

import csv
import itertools
import multiprocessing
import os
import re
import resource
import signal
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from timing import best_time, geometric_mean, heading, row

FOLDER = Path(__file__).parents[2] / "shared" / "data" / "prism"
SOUND_METHODS = ("TOPOLOGICAL", "OPTIMISTIC_VALUE_ITERATION", "SOUND_VALUE_ITERATION", "INTERVAL_ITERATION")
# Past this many states, only the first two are tried.
LARGE = 500_000


def peak_memory():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def by_glie(case):
    """The seconds to build and to solve, and the gigabytes."""
    import glie

    constants = dict(item.split("=") for item in case["constants"].split(",") if item)
    files = {"path": FOLDER / case["model"], "properties": FOLDER / case["properties"]}
    began = time.perf_counter()
    model = glie.Model.from_prism(property=case["property"], constants=constants, **files)
    built = time.perf_counter()
    solution, truth = glie.solve(model), float(case["answer"])
    first, memory = time.perf_counter() - built, peak_memory()
    assert abs(solution.start_value - truth) <= solution.start_error_bound + 2e-16 * truth <= 1e-6 * truth, case
    return built - began, min(first, best_time(lambda: glie.solve(model), 0.3)[0]) if first < 1 else first, memory


def by_storm(case):
    """The same, at its best sound method. It gives only the value at the start, and no policy."""
    import stormpy

    began = time.perf_counter()
    program = stormpy.parse_prism_program(FOLDER / case["model"])
    text = (FOLDER / case["properties"]).read_text()
    asked = stormpy.parse_properties(text, program, property_filter={case["property"]})
    program, asked = stormpy.instantiate_constants(program, case["constants"], asked)
    model = stormpy.build_model(program, asked)
    built, building_memory, best = time.perf_counter() - began, peak_memory(), (600.0, 0.0)
    for method in SOUND_METHODS[: 2 if model.nr_states > LARGE else None]:
        settings = stormpy.environments.sound()
        settings.solver().min_max().method = getattr(stormpy.environments.MinMaxMethod, method)

        def check(settings=settings):
            return stormpy.model_checking(model, asked[0], only_initial_states=True, environment=settings)

        # It cannot be interrupted, so each method runs in a process that is ended once it has lost.
        results, sink = multiprocessing.Pipe(duplex=False)
        if not os.fork():
            signal.setitimer(signal.ITIMER_REAL, best[0] + 0.05)
            first, result = best_time(check, seconds=0, least=1)
            signal.setitimer(signal.ITIMER_REAL, 0)
            memory = max(building_memory, peak_memory())
            seconds = min(first, best_time(check, 0.3)[0]) if first < 1 else first
            if abs(result.get_value(model.initial_states[0]) / float(case["answer"]) - 1) <= 2e-6:
                sink.send((seconds, memory))
            os._exit(0)
        os.wait()
        best = min(best, results.recv()) if results.poll() else best
    return built, *best


def alone(work, case):
    """In a process of its own, so that its memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(work, case).result()


def main(pattern=""):
    cases = [
        case for case in csv.DictReader((FOLDER / "answers.csv").open()) if re.search(pattern, " ".join(case.values()))
    ]
    columns = "cases", "most states", "file to answer", "lowest", "solving alone", "lowest"
    heading("PRISM files, against Storm", "family", *columns, "glie's most GB", "Storm's")
    wholes, solves = [], []
    for family, own in itertools.groupby(cases, lambda case: case["model"].split(".")[0]):
        timed = [(case, alone(by_glie, case), alone(by_storm, case)) for case in own]
        for case, mine, theirs in timed:
            print(*case.values(), *(f"{figure:.3g}" for figure in mine + theirs), file=sys.stderr)
        whole = [sum(theirs[:2]) / sum(mine[:2]) for _, mine, theirs in timed]
        solve = [theirs[1] / mine[1] for _, mine, theirs in timed]
        case, mine, theirs = max(timed, key=lambda timed: (int(timed[0]["states"]), timed[1][2]))
        ratios = geometric_mean(whole), min(whole), geometric_mean(solve), min(solve)
        row(family, len(timed), f"{int(case['states']):,}", *ratios, mine[2], theirs[2])
        wholes, solves = wholes + whole, solves + solve
    print(f"\nOver {len(wholes)} cases, from file to answer: {geometric_mean(wholes):.1f}x, lowest {min(wholes):.1f}x.")
    print(f"Solving alone: {geometric_mean(solves):.1f}x, lowest {min(solves):.2f}x.")


if __name__ == "__main__":
    main(*sys.argv[1:])
