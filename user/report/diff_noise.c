// SPDX-License-Identifier: GPL-2.0
#include "report/diff_noise.h"

#include <math.h>

#include "base/statistics.h"

/* The spread between runs that is assumed, and the measured degrees of freedom that halve it. */
#define ASSUMED_SPREAD	0.05
#define ASSUMED_DEGREES	8
/* A machine stays slow for a while, so N runs in a row are worth only N to this power. */
#define IN_A_ROW	0.25
/* That explains no more than a doubling, as when a core's other thread becomes busy. */
#define MOST_DRIFT	M_LN2
#define MAX_LOG_RATIO	64
#define BISECTIONS	48

/* Of the difference between the sides' mean logarithms. */
struct standard_error {
	double size, degrees;
};

void cost_add(struct cost *cost, const struct experiment *experiment, enum side side,
	      uint64_t samples, double unit)
{
	double amount = (double)samples * unit;
	double logarithm = log1p(2 * amount / experiment->largest_unit);

	cost->samples += samples;
	cost->mean += amount / experiment->nr_runs[side];
	cost->logs += logarithm;
	cost->squares += logarithm * logarithm;
}

/* The sum of a measured variance and an assumed one, with Satterthwaite's degrees of freedom. */
static struct standard_error error_of(const struct experiment *experiment,
				      const struct cost costs[NR_SIDES], double sampling,
				      bool may_drift)
{
	double degrees = 0, squares = 0, measured = 0, assumed = 0;

	for (enum side side = BEFORE; side < NR_SIDES; side++) {
		const struct cost *cost = &costs[side];
		double runs = experiment->nr_runs[side];

		degrees += runs - 1;
		squares += fmax(cost->squares - cost->logs * cost->logs / runs, 0);
		measured += 1 / (may_drift ? pow(runs, IN_A_ROW) : runs);
		assumed += 1 / runs;
	}
	measured *= degrees > 0 ? squares / degrees : 0;
	assumed *= (ASSUMED_SPREAD * ASSUMED_SPREAD + sampling) / (1 + degrees / ASSUMED_DEGREES);
	return (struct standard_error){
		.size = sqrt(measured + assumed),
		.degrees = measured > 0 ? degrees * pow(1 + assumed / measured, 2) : INFINITY,
	};
}

static double chance_of(const struct experiment *experiment, const struct cost costs[NR_SIDES],
			double sampling, double difference)
{
	bool may_drift = !experiment->alternates && fabs(difference) < MOST_DRIFT;
	struct standard_error error = error_of(experiment, costs, sampling, may_drift);

	return student_tails(difference / error.size, error.degrees);
}

double noise_chance_of_total(const struct experiment *experiment,
			     const struct cost costs[NR_SIDES], double sampling)
{
	double difference = costs[AFTER].logs / experiment->nr_runs[AFTER] -
			    costs[BEFORE].logs / experiment->nr_runs[BEFORE];

	/* An outlier has moved the means one way, and the other runs go the other. */
	if (difference * (costs[AFTER].mean - costs[BEFORE].mean) <= 0)
		return 1;
	return chance_of(experiment, costs, sampling, difference);
}

double noise_ratio_of_total(const struct experiment *experiment, const struct cost costs[NR_SIDES],
			    double sampling, double chance)
{
	double low = 0, high = MAX_LOG_RATIO;

	for (int i = 0; i < BISECTIONS; i++) {
		double middle = (low + high) / 2;

		if (chance_of(experiment, costs, sampling, middle) > chance)
			low = middle;
		else
			high = middle;
	}
	return exp(high);
}

/* The t test is poor with few samples, so the exact test of two Poisson rates must agree. */
double noise_chance(const struct experiment *experiment, const struct cost costs[NR_SIDES])
{
	double all = (double)costs[BEFORE].samples + (double)costs[AFTER].samples;
	double exposure = experiment->exposure[BEFORE] + experiment->exposure[AFTER];
	double runs = experiment->nr_runs[BEFORE] + experiment->nr_runs[AFTER];
	enum side more = costs[AFTER].mean > costs[BEFORE].mean ? AFTER : BEFORE;
	double exact = binomial_tail((double)costs[more].samples, all,
				     experiment->exposure[more] / exposure);

	return fmax(fmin(2 * exact, 1), noise_chance_of_total(experiment, costs, runs / all));
}
