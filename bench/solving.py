"""`solve` against QuantEcon and Storm."""

import functools
import sys
import warnings

import glie
import numpy as np
import peers
import stormpy
from families import FAMILIES, SHARED, from_glie
from held_out import HELD_OUT
from models import DISCOUNTS, MODELS, grid
from timing import best_time, geometric_mean, heading, row

METHODS = ("value-iteration", "gauss-seidel", "modified-policy-iteration", "policy-iteration")


def best_method(model, discount, auto):
    """The time of the fastest named method. One that is far behind after a few iterations is not run to its end."""
    best = np.inf
    for method in METHODS:
        iterations = 4
        while True:
            with warnings.catch_warnings(action="ignore", category=glie.StoppedShortWarning):
                run = functools.partial(glie.solve, model, discount, method=method, max_iterations=iterations)
                seconds, solution = best_time(run, seconds=0, least=1)
            if solution.converged or seconds > 3 * auto + 0.01:
                break
            iterations *= 4
        best = min(best, best_time(run, seconds=0.3)[0] if solution.converged else np.inf)
    return best


def race(title, cases, with_methods):
    columns = ["model", "discount", "glie, ms", "best peer, ms", "which", "ratio", "ratio with building"]
    heading(title, *columns, *["auto / best named method"] * with_methods)
    ratios, building_ratios = [], []
    for name, make, discounts in cases:
        neutral = make()
        arrays, storm = peers.pair_form(neutral), functools.cache(functools.partial(peers.to_storm, neutral))
        model = glie.Model.from_pairs(*arrays)
        for discount in discounts:
            with warnings.catch_warnings(action="ignore", category=glie.StoppedShortWarning):
                truth = glie.solve(model, discount, tolerance=1e-9).values
            own, solution = best_time(functools.partial(glie.solve, model, discount))
            assert peers.error(neutral, solution.values, discount, truth) <= solution.error_bound + 1e-9 <= 1.001e-6
            whole, _ = best_time(lambda a=arrays, d=discount: glie.solve(glie.Model.from_pairs(*a), d))
            peer, which = peers.fastest(neutral, storm, discount, truth)
            ratios.append(peer / own)
            building_ratios += [peer / whole] * (len(neutral.next) >= 10_000)
            extra = [own / best_method(model, discount, own) or "under 0.33"] if with_methods else []
            row(name, str(discount), 1e3 * own, 1e3 * peer, which, peer / own, peer / whole, *extra)
    print(f"\nGeometric mean {geometric_mean(ratios):.2f}x, lowest {min(ratios):.2f}x.", end=" ")
    print(
        f"With building, on models of 10,000 transitions or more: {geometric_mean(building_ratios or [np.nan]):.2f}x."
    )


def undiscounted():
    heading("Discount 1, against Storm's sound methods", "model", "glie, ms", "Storm, ms", "which", "ratio")
    track = SHARED / "models" / "racetrack.csv.gz"
    cases = {"racetrack": from_glie(glie.problem(track if track.exists() else "racetrack")), "grid300": grid(300)}
    for name, neutral in cases.items():
        own, solution = best_time(functools.partial(glie.solve, peers.to_glie(neutral), 1))
        firsts = neutral.pair_ptr[neutral.state_ptr[:-1]]
        is_goal = (
            (neutral.next[firsts] == np.arange(neutral.n_states)) & (neutral.prob[firsts] == 1) & (solution.values == 0)
        )
        storm, times = peers.to_storm(neutral, np.flatnonzero(is_goal)), []
        for method in ("optimistic_value_iteration", "sound_value_iteration", "interval_iteration", "topological"):
            seconds, result = best_time(
                peers.storm_run(
                    storm, 'Rmin=? [ F "goal" ]', getattr(stormpy.environments.MinMaxMethod, method.upper())
                )
            )
            assert np.abs(np.array(result.get_value_vector()) + solution.values).max() <= 1e-5
            times.append((seconds, method.replace("_", " ")))
        row(name, 1e3 * own, 1e3 * min(times)[0], min(times)[1], min(times)[0] / own)


def main(only=()):
    standard = [(name, make, DISCOUNTS) for name, make in MODELS.items() if not only or name in only]
    further, held_out = (
        [(name, make, [discount]) for name, (make, discount) in families.items() if not only or name in only]
        for families in (FAMILIES, HELD_OUT)
    )
    for title, cases in (
        ("Solving", standard),
        ("Solving further families", further),
        ("Solving held-out families", held_out),
    ):
        if cases:
            race(title, cases, with_methods=cases is not standard)
    if not only or "undiscounted" in only:
        undiscounted()


if __name__ == "__main__":
    main(sys.argv[1:])
