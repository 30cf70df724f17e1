// SPDX-License-Identifier: GPL-2.0
#include "base/statistics.h"

#include <float.h>
#include <math.h>

#define MAX_TERMS	100000	/* the fraction needs about the root of its parameters */
#define PRECISION	1e-13
#define NORMAL_DEGREES	1e6

/* The regularized incomplete beta function: DLMF 8.17.22, by Lentz's method. */
static double incomplete_beta(double x, double a, double b)
{
	double fraction = 1, numerators = 1, denominators = 0;

	if (x <= 0 || x >= 1)
		return x >= 1;
	/* The fraction converges quickly on this side. */
	if (x > (a + 1) / (a + b + 2) && 1 - x < (b + 1) / (a + b + 2))
		return 1 - incomplete_beta(1 - x, b, a);
	for (int term = 1; term < MAX_TERMS; term++) {
		double m = floor(term / 2.0);
		double d = x * (term % 2 ? -(a + m) * (a + b + m) : m * (b - m)) /
			   ((a + term - 1) * (a + term));

		denominators = 1 + d * denominators;
		denominators = 1 / (denominators != 0 ? denominators : DBL_MIN);
		numerators = 1 + d / numerators;
		numerators = numerators != 0 ? numerators : DBL_MIN;
		fraction *= numerators * denominators;
		if (fabs(numerators * denominators - 1) < PRECISION)
			break;
	}
	return exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b)) /
	       (a * fraction);
}

double binomial_tail(double hits, double trials, double probability)
{
	return hits > 0 ? incomplete_beta(probability, hits, trials - hits + 1) : 1;
}

double student_tails(double t, double degrees)
{
	if (degrees > NORMAL_DEGREES)
		return erfc(fabs(t) / M_SQRT2);
	return incomplete_beta(degrees / (degrees + t * t), degrees / 2, 0.5);
}
