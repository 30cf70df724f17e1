/* SPDX-License-Identifier: GPL-2.0 */
/* What a recording says of itself: in a file's header and features, or in a pipe's records. */
#ifndef SEP_IMPORT_HEADER_H
#define SEP_IMPORT_HEADER_H

#include "import/events.h"
#include "import/input.h"

struct perfdata_core_type {
	char *name, *cpus;
};

struct perfdata_build_id {
	char *path;
	char id[2 * PERFDATA_BUILD_ID_SIZE + 1];
};

struct perfdata_header {
	struct bytes records;		/* of the first file */
	bool is_unfinished;		/* its writer never came back to it */
	bool is_cut;			/* it describes more than the file has */
	bool needs_folder;		/* the samples are in other files */

	struct perfdata_events events;
	char *texts[FEATURE_CPU + 1];	/* by feature; NULL if the file lacks it */
	struct clock_pair clocks;	/* zeroes, unless it was recorded with -k */

	ARRAY(char *) command;
	ARRAY(struct perfdata_core_type) core_types;
	ARRAY(struct perfdata_build_id) build_ids;
};

/* Free it even if this fails. */
int perfdata_header_read(struct perfdata_header *header, const struct perfdata_input *input,
			 struct error *err);
/* Takes a record that stands for a part of the header, and ignores any other. */
void perfdata_header_take(struct perfdata_header *header, const struct perfdata_record *record);
void perfdata_header_free(struct perfdata_header *header);

/* Whether this machine has another name than the recording's. */
bool perfdata_is_foreign(const struct perfdata_header *header);

/* Whether @fd is what perf recorded, and so cannot be made again as an export of sep's can. */
bool perfdata_is_original(int fd);

#endif
