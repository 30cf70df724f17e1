/* SPDX-License-Identifier: GPL-2.0 */
/* Who has the PMU, or may have. */
#ifndef SEP_COLLECT_HOLDERS_H
#define SEP_COLLECT_HOLDERS_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/array.h"
#include "uapi/sepdrv.h"

enum holder_kind {
	HOLDER_COLLECTION,
	HOLDER_PERF,
	HOLDER_COUNTER,
	HOLDER_KVM,
	HOLDER_MODULE,
	HOLDER_MSR,
	HOLDER_WATCHDOG,
	HOLDER_NO_PMU,
};

struct holder {
	enum holder_kind kind;
	bool certain;				/* else only a suspect */
	pid_t pid;				/* of a collection, or of a perf, KVM or MSR user */
	struct sep_collection_info collection;	/* its engine is 0 for a driverless one */
	struct sep_counter_info counter;
	char module[64];
};

struct holders {
	ARRAY(struct holder) list;	/* in the order of their kinds */
	ARRAY(char *) unseen;		/* sentences: what we could not look at, and why */
};

/* @device is the open driver, or -1 to go by /proc alone. */
void holders_find(struct holders *holders, int device);
void holders_free(struct holders *holders);

const struct holder *holders_first(const struct holders *holders, enum holder_kind kind);

/* True for one that keeps the direct engine out, or may be what does. */
bool holder_blocks(const struct holder *holder);

/* A word for scripts. */
const char *holder_kind_name(enum holder_kind kind);
bool holder_has_process(const struct holder *holder);
const char *holder_engine(const struct holder *holder);

/* These are sentences that are safe for a terminal, to be freed. */
char *holder_describe(const struct holder *holder);
char *holder_remedy(const struct holder *holder);
/* Those that block, and how to get the PMU back from them. */
char *holders_explain(const struct holders *holders);

#endif
