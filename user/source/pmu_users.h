/* SPDX-License-Identifier: GPL-2.0 */
/* Finds who uses the PMU, or may be using it, and describes them. */
#ifndef SEP_SOURCE_PMU_USERS_H
#define SEP_SOURCE_PMU_USERS_H

#include <sys/types.h>

#include "base/array.h"
#include "base/error.h"
#include "uapi/sepdrv.h"

enum pmu_user_kind {
	PMU_USER_COLLECTION,
	PMU_USER_PERF,
	PMU_USER_COUNTER,
	PMU_USER_KVM,
	PMU_USER_MODULE,
	PMU_USER_MSR,
	PMU_USER_WATCHDOG,
	PMU_USER_NO_PMU,
};

struct pmu_user {
	enum pmu_user_kind kind;
	bool certain;				/* else only a suspect */
	pid_t pid;				/* of a collection, or of a perf, KVM or MSR user */
	struct sep_collection_info collection;	/* its engine is 0 for a driverless one */
	struct sep_counter_info counter;
	char module[64];
};

struct pmu_users {
	ARRAY(struct pmu_user) list;	/* in the order of their kinds */
	ARRAY(char *) unseen;		/* sentences: what we could not look at, and why */
};

/* @device is the open driver, or -1 to go by /proc alone. */
void pmu_users_find(struct pmu_users *pmu_users, int device);
void pmu_users_free(struct pmu_users *pmu_users);

static inline void pmu_users_refresh(struct pmu_users *pmu_users, int device)
{
	pmu_users_free(pmu_users);
	pmu_users_find(pmu_users, device);
}

const struct pmu_user *pmu_users_first(const struct pmu_users *pmu_users, enum pmu_user_kind kind);

/* True for one that keeps the direct engine out, or may be what does. */
bool pmu_user_blocks(const struct pmu_user *user);

/* As JSON has it. */
const char *pmu_user_kind_name(enum pmu_user_kind kind);
bool pmu_user_has_process(const struct pmu_user *user);
const char *pmu_user_engine(const struct pmu_user *user);

/* These are sentences that are safe for a terminal, to be freed. */
char *pmu_user_describe(const struct pmu_user *user);
char *pmu_user_remedy(const struct pmu_user *user);
/* Those that block, and how to get the PMU back from them. */
char *pmu_users_explain(const struct pmu_users *pmu_users);
/* STATUS_BUSY, with that explanation. Returns -1. */
int pmu_users_refuse(const struct pmu_users *pmu_users, struct error *err);

#endif
