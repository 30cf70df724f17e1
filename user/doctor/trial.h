/* SPDX-License-Identifier: GPL-2.0 */
/* A short real collection, of a child that spins in a function whose name is known. */
#ifndef SEP_DOCTOR_TRIAL_H
#define SEP_DOCTOR_TRIAL_H

#include "base/array.h"
#include "remote/command.h"

#define TRIAL_FUNCTION "sep_trial_spin"

struct trial_setup {
	worker_fn *run;		/* carries out the command line of a collection */
	bool driverless;
	bool clock_only;	/* leave the PMU to those who have it */
	bool stacks;
};

struct trial_notice {
	char *code, *text;
};

/* What the file says is NULL or 0 if there was no file. */
struct trial {
	struct error verdict;	/* STATUS_OK if it gave samples with the right name */
	char *log;		/* its messages, with those of -verbose */

	char *engine, *engine_reason, *event;
	char *stack_method, *copy_reason;
	bool has_hardware_event;
	uint64_t samples, named, lost;	/* @named are those in TRIAL_FUNCTION */
	uint64_t with_callers;

	ARRAY(struct trial_notice) notices;
};

/* It makes no file that has a name, and 'sep -stop' does not see it. */
void trial_run(struct trial *trial, const struct trial_setup *setup);
void trial_free(struct trial *trial);

/* The text of the collector's notice with this @code, or NULL. */
const char *trial_notice(const struct trial *trial, const char *code);

/* Exported, in exports.list. */
void sep_trial_spin(void);

#endif
