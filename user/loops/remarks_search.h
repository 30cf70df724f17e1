/* SPDX-License-Identifier: GPL-2.0 */
/* Lists the optimization records in the folders of a build. */
#ifndef SEP_LOOPS_REMARKS_SEARCH_H
#define SEP_LOOPS_REMARKS_SEARCH_H

#include "base/idmap.h"
#include "loops/remarks_record.h"

#define GCC_RECORD_SUFFIX ".opt-record.json.gz"

struct record_file {
	char *path;		/* without links in its folders */
	enum record_format format;
	bool is_of_link;	/* link-time optimization wrote it */
	char *output;		/* the path that its name was made from, without a suffix */

	bool was_read;
	struct record_entries entries;
};

/* One that is all zeroes is empty. */
struct record_files {
	ARRAY(struct record_file) files;
	struct idmap searched, listed;
};

/* Adds those in @folder and up to @depth folders below it, unless that has been done. */
void record_files_search(struct record_files *files, const char *folder, unsigned int depth);
void record_files_free(struct record_files *files);

#endif
