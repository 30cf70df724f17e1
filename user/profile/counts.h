/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How often each event occurred: as read from the counters and scaled for multiplexing, or else
 * estimated from the samples.
 */
#ifndef SEP_PROFILE_COUNTS_H
#define SEP_PROFILE_COUNTS_H

#include "profile/profile.h"

struct count_sum {
	uint64_t count, enabled_ns, running_ns;
	double scaled;
};

/* Whether the file is from -count, and so has no samples by design. */
bool counts_only(const struct profile *profile);
/* Whether counts must be estimated: the file has no final readings, or a filter splits them. */
bool counts_estimated(const struct profile *profile);
/* Whether the counters' readings describe what the filter has chosen. */
bool counts_apply(const struct profile *profile);
/* False for an event that has neither readings that apply nor samples that a filter can judge. */
bool counts_known(const struct profile *profile, size_t event);

/* The last reading of @event on @cpu; all zeroes if there is none. */
const struct tb7_count *counts_on(const struct profile *profile, size_t cpu, size_t event);
void count_sum_add(struct count_sum *sum, const struct tb7_count *count);

/* The fraction of its enabled time for which @event had a counter. A NULL @core is any type. */
double counts_running_share(const struct profile *profile, size_t event, const char *core);
/* The count that @samples, summed by sample_amount(), stand for, given the running @share. */
uint64_t counts_estimate(const struct tb7_event *event, uint64_t samples, double share);
/* The count of @event on the filter's CPUs of the type @core, on which it has @samples. */
uint64_t counts_total(const struct profile *profile, size_t event, const char *core,
		      uint64_t samples);

/* Adds @part to @sum if @factor is 1, and subtracts it if @factor is UINT64_MAX. */
void totals_add(struct tb7_totals *sum, const struct tb7_totals *part, uint64_t factor);

static inline double count_scale(const struct tb7_count *count)
{
	if (!count->running_ns || count->running_ns >= count->enabled_ns)
		return 1;
	return (double)count->enabled_ns / (double)count->running_ns;
}

static inline uint64_t count_round(double value)
{
	return value < 0x1p63 ? (uint64_t)(value + 0.5) : INT64_MAX;
}

#endif
