/* SPDX-License-Identifier: GPL-2.0 */
/* The tails of two distributions. */
#ifndef SEP_BASE_STATISTICS_H
#define SEP_BASE_STATISTICS_H

/* The probability of @hits or more in @trials, each of which hits with @probability. */
double binomial_tail(double hits, double trials, double probability);

/* The probability that Student's t is @t or further from 0. @degrees may be INFINITY. */
double student_tails(double t, double degrees);

#endif
