/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a recorded sample into one of the driver's, with its stack, branches and data access. */
#ifndef SEP_IMPORT_SAMPLE_H
#define SEP_IMPORT_SAMPLE_H

#include "import/survey.h"

/* A copy of a stack is part of a record, and so below 64 KiB. */
#define PERFDATA_SAMPLE_ROOM (UINT16_MAX + 8 * SEP_MAX_FRAMES + 4096)

/* @ours has that room. Its event is left to the caller. */
void perfdata_sample_convert(const struct perfdata_sample *theirs,
			     const struct perfdata_store *deferred_chains, struct sep_sample *ours);

#endif
