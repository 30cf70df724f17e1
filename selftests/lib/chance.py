# SPDX-License-Identifier: GPL-2.0
"""Assertions on sampled counts and shares, with a bound on how often they fail by chance.

Each has a tolerance, and a model of the count that a correct profiler gives. `bias` is the part of
the tolerance that is set aside for systematic error, such as a program's start-up. The model gives
the probability that chance alone exceeds the rest. A case adds these up, and fails when the sum
passes MAX_FALSE_ALARMS: its samples are then too few for its tolerances.
"""

import math
import unittest
from dataclasses import dataclass
from typing import Protocol

MAX_FALSE_ALARMS = 2e-5  # for one run of one case


class Model(Protocol):
    @property
    def mean(self) -> float: ...

    def at_most(self, count: float) -> float:
        """The probability of COUNT or fewer, or an upper bound of it."""

    def at_least(self, count: float) -> float:
        """The probability of COUNT or more, or an upper bound of it."""


@dataclass(frozen=True)
class Binomial:
    """Each of TRIALS samples is a hit with this probability, independently of the others."""

    trials: int
    probability: float

    @property
    def mean(self) -> float:
        return self.trials * self.probability

    def _exactly(self, hits: int) -> float:
        misses = self.trials - hits
        ways = math.lgamma(self.trials + 1) - math.lgamma(hits + 1) - math.lgamma(misses + 1)
        return math.exp(
            ways + hits * math.log(self.probability) + misses * math.log1p(-self.probability)
        )

    def at_most(self, count: float) -> float:
        return sum(map(self._exactly, range(min(math.floor(count), self.trials) + 1)))

    def at_least(self, count: float) -> float:
        return sum(map(self._exactly, range(max(math.ceil(count), 0), self.trials + 1)))


def poisson(mean: float) -> Binomial:
    """For rare hits among very many chances: the limit of the binomial distribution."""
    return Binomial(trials := math.ceil(1000 * (mean + 1)), mean / trials)


@dataclass(frozen=True)
class Periodic:
    """Samples of code that runs for MEAN periods, which it enters or leaves EDGES times.

    A period that lies wholly in the code gives it exactly one sample. Only one with an edge in it
    is left to chance, so the count varies far less than a binomial one. The bound is Hoeffding's.
    """

    mean: float
    edges: int = 2

    def _beyond(self, distance: float) -> float:
        if distance >= self.edges:
            return 0
        return math.exp(-2 * distance**2 / self.edges) if distance > 0 else 1

    def at_most(self, count: float) -> float:
        return self._beyond(self.mean - count)

    def at_least(self, count: float) -> float:
        return self._beyond(count - self.mean)


def _outside(model: Model, low: float, high: float) -> float:
    """The probability of a count below LOW or above HIGH."""
    return model.at_most(math.ceil(low) - 1) + model.at_least(math.floor(high) + 1)


class Case(unittest.TestCase):
    _false_alarms = 0.0

    def _allow_for(self, probability: float, model: Model) -> None:
        self._false_alarms += probability
        if self._false_alarms > MAX_FALSE_ALARMS:
            self.fail(
                f"too few samples for this tolerance: with {model}, the case would fail by "
                f"chance in {self._false_alarms:.2g} of its runs; the limit is {MAX_FALSE_ALARMS}"
            )

    def assert_count(
        self, count: float, model: Model, delta: float, bias: float = 0, msg: object = None
    ) -> None:
        """COUNT is within DELTA of the model's mean."""
        spare = delta - bias
        self._allow_for(_outside(model, model.mean - spare, model.mean + spare), model)
        self.assertAlmostEqual(count, model.mean, delta=delta, msg=msg)

    def assert_more(self, count: int, floor: float, model: Model, msg: object = None) -> None:
        """COUNT is above FLOOR. The model has the lowest mean that systematic error allows."""
        self._allow_for(model.at_most(floor), model)
        self.assertGreater(count, floor, msg)

    def assert_fewer(self, count: int, limit: float, model: Model, msg: object = None) -> None:
        """COUNT is below LIMIT. The model has the highest mean that systematic error allows."""
        self._allow_for(model.at_least(limit), model)
        self.assertLess(count, limit, msg)

    def assert_share(
        self,
        hits: int,
        total: int,
        percent: float,
        delta: float,
        bias: float = 0,
        edges: int | None = None,
        msg: object = None,
    ) -> None:
        """HITS are PERCENT of TOTAL, within DELTA points. BIAS is in points too.

        The samples are taken as independent. With EDGES, the hits are Periodic instead, and the
        other samples are taken as given.
        """

        def hits_at(points: float) -> float:
            share = (percent + points) / 100
            return total * share if edges is None else (total - hits) * share / (1 - share)

        def model_at(points: float) -> Model:
            if edges is None:
                return Binomial(total, (percent + points) / 100)
            return Periodic(hits_at(points), edges)

        low, high = hits_at(-delta), hits_at(delta)
        worst = max(_outside(model_at(points), low, high) for points in (-bias, bias))
        self._allow_for(worst, model_at(0))
        self.assertAlmostEqual(100 * hits / total, percent, delta=delta, msg=msg)
