/* SPDX-License-Identifier: GPL-2.0 */
/* Tells MPI's code from a program's own, and from the system's, which works for both. */
#ifndef SEP_PROFILE_MPI_CODE_H
#define SEP_PROFILE_MPI_CODE_H

#include "profile/profile.h"

enum mpi_code {
	CODE_OWN = 1,
	CODE_MPI,
	/* The rest is the system's. */
	CODE_CLOCK,	/* MPI_Wtime(), with which a program times its own work */
	CODE_POLLING,	/* in a thread that calls MPI, seldom called by anything else */
	CODE_WORK,	/* what a program may spend long in, and MPI does not */
	CODE_SYSTEM,
};

/* It is the same for all the locations of one function. */
enum mpi_code mpi_code_at(const struct profile *profile, uint32_t location);

#endif
