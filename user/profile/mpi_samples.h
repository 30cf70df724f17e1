/* SPDX-License-Identifier: GPL-2.0 */
/* Decides for each sample of a rank whether it was in MPI. docs/mpi.md has the rules. */
#ifndef SEP_PROFILE_MPI_SAMPLES_H
#define SEP_PROFILE_MPI_SAMPLES_H

#include "profile/profile.h"

struct mpi_sample {
	uint64_t amount;	/* see sample_amount() */
	uint32_t thread, location;
	uint32_t call;		/* with a stack, the function by which it entered MPI; else 0 */
	bool in_mpi;
	bool inferred;		/* from other samples: it is in the system's code, with no stack */
};

typedef void mpi_sample_fn(void *context, const struct mpi_sample *sample);

/* Visits the main event's samples in processes that have a rank. It reads the file twice. */
int mpi_each_sample(struct profile *profile, mpi_sample_fn *visit, void *context,
		    struct error *err);

#endif
