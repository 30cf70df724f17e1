/* SPDX-License-Identifier: GPL-2.0 */
/* Names the code that a recording's processes generated, from the perf maps that they left. */
#ifndef SEP_IMPORT_PERF_MAPS_H
#define SEP_IMPORT_PERF_MAPS_H

#include "import/binaries.h"
#include "machine/dsos.h"
#include "profile/symbolize_rows.h"

/* Whether @map is of memory that can hold generated code, in a process that has a perf map. */
bool perfdata_has_perf_map(const struct perfdata_binaries *binaries,
			   const struct perfdata_mmap *map);

/* For each module of @dsos that was recorded as JIT_PATH. */
void perfdata_perf_maps_symbolize(const struct perfdata_binaries *binaries, const struct dsos *dsos,
				  struct symbol_rows *rows);

#endif
