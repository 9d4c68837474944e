"""The hold model on SimPy. Prints the seconds of one hold, given the number of pending events."""

import itertools
import random
import statistics
import sys
import time
from collections.abc import Generator, Iterator

import simpy

HOLDS = 200_000
ROUNDS = 5


def holder(env: simpy.Environment, delays: Iterator[float]) -> Generator[simpy.Event, None, None]:
    for delay in delays:
        yield env.timeout(delay)


def time_holds(env: simpy.Environment) -> float:
    start = time.thread_time()
    for _ in range(HOLDS):
        env.step()
    return (time.thread_time() - start) / HOLDS


def main(pending: int) -> None:
    generator = random.Random(1)
    delays = itertools.cycle([generator.expovariate(1.0) for _ in range(65_521)])
    env = simpy.Environment()
    for _ in range(pending):
        env.process(holder(env, delays))
    env.run(until=1.0)  # Starts every process, and reaches the steady state.
    print(statistics.median(time_holds(env) for _ in range(ROUNDS)))


if __name__ == "__main__":
    main(int(sys.argv[1]))
