#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""lib/chance.py, against exact fractions and against a simulated sampler."""

import math
import random
import unittest
from fractions import Fraction

from lib import chance, ktap
from lib.chance import Binomial, Periodic, poisson


def exact(trials, probability, hits):
    p = Fraction(probability)
    return float(sum(math.comb(trials, k) * p**k * (1 - p) ** (trials - k) for k in hits))


def sample_spans(rng, spans):
    """One sample at a random point of each period of length 1. Returns how many hit the spans."""
    points = {}
    return sum(
        start <= period + points.setdefault(period, rng.random()) < end
        for start, end in spans
        for period in range(int(start), int(end) + 1)
    )


class Models(unittest.TestCase):
    def test_binomial_tails_are_exact(self):
        for trials, p, low, high in ((24, "7/10", 5, 23), (400, "6/25", 50, 140)):
            model = Binomial(trials, float(Fraction(p)))
            self.assertAlmostEqual(model.at_most(low + 0.5) / exact(trials, p, range(low + 1)), 1)
            upper = exact(trials, p, range(high, trials + 1))
            self.assertAlmostEqual(model.at_least(high - 0.5) / upper, 1)
            self.assertEqual((model.at_most(-1), model.at_least(trials + 1)), (0, 0))

    def test_poisson_tails_are_close(self):
        for mean, limit in ((0.1, 4), (2, 11), (20, 45)):
            terms = (math.exp(-mean) * mean**k / math.factorial(k) for k in range(limit, 150))
            self.assertAlmostEqual(poisson(mean).at_least(limit) / sum(terms), 1, delta=0.03)

    def test_the_periodic_bound_holds_and_is_below_the_binomial_spread(self):
        rng = random.Random(1)
        spans = [(10 * n + 0.5, 10 * n + 4.5) for n in range(10)]  # edges in mid-period vary most
        counts = [sample_spans(rng, spans) for _ in range(5000)]
        model = Periodic(40, edges=20)
        for distance in (2, 4, 6):
            above = sum(count >= 40 + distance for count in counts) / len(counts)
            below = sum(count <= 40 - distance for count in counts) / len(counts)
            self.assertTrue(above < model.at_least(40 + distance) < 12 * above, above)
            self.assertTrue(below < model.at_most(40 - distance) < 12 * below, below)


class Assertions(unittest.TestCase):
    def test_a_share_is_charged_its_exact_risk_at_the_worst_bias(self):
        case = chance.Case()
        case.assert_share(280, 400, 70, delta=12, bias=1)
        outside = [*range(232), *range(329, 401)]
        worst = max(exact(400, p, outside) for p in ("69/100", "71/100"))
        self.assertAlmostEqual(case._false_alarms / worst, 1)

    def test_a_wrong_result_fails(self):
        model = Binomial(10000, 0.5)
        for check, right, wrong, rest in (
            ("assert_count", 5300, 5301, (model, 300)),
            ("assert_count", 4700, 4699, (model, 300)),
            ("assert_more", 4701, 4700, (4700, model)),
            ("assert_fewer", 5299, 5300, (5300, model)),
            ("assert_share", 5300, 5301, (10000, 50, 3)),
        ):
            getattr(chance.Case(), check)(right, *rest)
            with self.assertRaisesRegex(AssertionError, str(wrong)[:2]) as raised:
                getattr(chance.Case(), check)(wrong, *rest)
            self.assertNotIn("too few", str(raised.exception))

    def test_too_few_samples_fail_even_with_the_right_result(self):
        for check, *arguments in (
            ("assert_count", 50, Binomial(100, 0.5), 15),
            ("assert_count", 5000, Binomial(10000, 0.5), 300, 200),
            ("assert_more", 7, 2, Binomial(10, 0.7)),
            ("assert_fewer", 0, 5, poisson(1)),
            ("assert_share", 500, 1000, 50, 5),
            ("assert_share", 150, 600, 25, 5, 1, 300),
        ):
            with self.assertRaisesRegex(AssertionError, "too few samples"):
                getattr(chance.Case(), check)(*arguments)

    def test_the_risks_of_a_case_add_up(self):
        case = chance.Case()
        for _ in range(2):
            case.assert_fewer(2, 11, poisson(2))  # 8.3e-6 each
        with self.assertRaisesRegex(AssertionError, "too few samples"):
            case.assert_fewer(2, 11, poisson(2))


ktap.main()
