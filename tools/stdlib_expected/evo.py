"""The operators and optimisers of std.evo, from their contracts, a member at a time where that is plainer."""

from collections.abc import Callable

import numpy as np

from .constants import Constants, Floats
from .random import Stream, fold_in

SEED = 11
SIZE, GENES, GENERATIONS = 6, 3, 3
LOW, HIGH = np.array([-1.0, -2.0, 0.0]), np.array([1.0, 2.0, 0.5])


def table(draw: Callable[[int], float], rows: int = SIZE) -> Floats:
    return np.array([draw(i) for i in range(rows * GENES)]).reshape(rows, GENES)


def cost(members: Floats) -> Floats:
    return np.asarray(((members - [0.25, -0.5, 0.75]) ** 2).sum(axis=-1))


def first_population() -> Floats:
    return LOW + (HIGH - LOW) * table(Stream(SEED, 0).uniform64)


def differential_mutation(stream: Stream, members: Floats, weight: float) -> Floats:
    mutants = []
    for i in range(SIZE):
        others = [member for j, member in enumerate(members) if j != i]
        a, b, c = (others.pop(stream.integer(3 * i + k, 0, len(others))) for k in range(3))
        mutants.append(a + weight * (b - c))
    return np.array(mutants)


def binomial_crossover(stream: Stream, a: Floats, b: Floats, rate: float) -> Floats:
    from_b = table(stream.uniform32) < np.float32(rate)
    for i in range(SIZE):
        from_b[i, stream.integer(-1 - i, 0, GENES)] = True
    return np.where(from_b, b, a)


def differential_evolution() -> Floats:
    members = first_population()
    for generation in range(GENERATIONS):
        key = fold_in(SEED, generation)
        mutants = differential_mutation(Stream(key, 0), members, 0.5).clip(LOW, HIGH)
        trials = binomial_crossover(Stream(key, 1), members, mutants, 0.9)
        members = np.where((cost(trials) <= cost(members))[:, None], trials, members)
    return np.asarray(members[cost(members).argmin()])


def evolution_strategy() -> Floats:
    mean, sigma = np.zeros(GENES), np.full(GENES, 0.5)
    weights = np.maximum(0, np.log(SIZE / 2 + 1) - np.log(np.arange(1, SIZE + 1)))
    utilities = weights / weights.sum() - 1 / SIZE
    for generation in range(GENERATIONS):
        half = table(Stream(fold_in(SEED, generation), 0).normal64, SIZE // 2)
        z = np.concatenate([half, -half])
        z = z[cost(mean + sigma * z).argsort()]
        mean = mean + sigma * (utilities @ z)
        sigma = sigma * np.exp((3 + np.log(GENES)) / (10 * np.sqrt(GENES)) * (utilities @ (z * z - 1)))
    return mean


def particle_swarm() -> Floats:
    x = best = first_population()
    v = np.zeros_like(x)
    for generation in range(GENERATIONS):
        r0, r1 = (table(Stream(fold_in(SEED, generation), stream).uniform64) for stream in (0, 1))
        v = 0.7298 * v + 1.49618 * (r0 * (best - x) + r1 * (best[cost(best).argmin()] - x))
        x = x + v
        v[(x < LOW) | (x > HIGH)] = 0
        x = x.clip(LOW, HIGH)
        best = np.where((cost(x) <= cost(best))[:, None], x, best)
    return np.asarray(best[cost(best).argmin()])


def define(out: Constants) -> None:
    out.add("SEED", np.uint64(SEED))
    out.add("LOW", LOW)
    out.add("HIGH", HIGH)
    a, b = out.sample("A", SIZE, GENES), out.sample("B", SIZE, GENES)
    stream = Stream(SEED, 5)
    u = table(stream.uniform64)
    cuts = np.array([[stream.integer(i, 1, GENES)] for i in range(SIZE)])
    draws = [[stream.integer(3 * t + k, 0, SIZE) for k in range(3)] for t in range(8)]
    out.add("POPULATION", first_population())
    out.add("GAUSSIAN", a + (u < 0.5) * 0.1 * table(Stream(fold_in(SEED, 5), 5).normal64))
    out.add("DIFFERENTIAL", differential_mutation(stream, a, 0.5))
    out.add("UNIFORM", np.where(table(stream.uniform32) < 0.25, b, a))
    out.add("BINOMIAL", binomial_crossover(stream, a, b, 0.25))
    out.add("ONE_POINT", np.where(np.arange(GENES) < cuts, a, b))
    out.add("BLEND", a + (b - a) * (2 * u - 0.5))
    out.add("WINNERS", [min(rivals, key=lambda i: cost(a)[i]) for rivals in draws])
    out.add("DE_BEST", differential_evolution())
    out.add("ES_MEAN", evolution_strategy())
    out.add("PSO_BEST", particle_swarm())
