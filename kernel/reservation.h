/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A reservation ties a collection to an open file and to the process that made
 * it. It is released by that process's exit, the last close, a request, or its
 * deadline, whichever is first; its memory goes with the file.
 */
#ifndef SEP_RESERVATION_H
#define SEP_RESERVATION_H

#include <linux/hrtimer.h>
#include <linux/mutex.h>

#include "collection.h"
#include "ioctl_reply.h"
#include "kernel_code.h"
#include "maps.h"
#include "tasks.h"

struct sep_reservation {
	struct sep_collection *collection;
	struct sep_collection_info info;	/* without pid, uid, phase and state_flags */
	kuid_t uid;
	struct mutex lock;	/* protects the collection and this structure */
	bool released;
	bool watching;		/* its probes are in place */
	u64 release_time;
	struct list_head node;
	struct sep_tasks tasks;
	struct sep_maps maps;
	struct sep_kernel_code code;
	struct work_struct release;
	struct work_struct retarget;
	struct hrtimer deadline;

	pid_t revoker_pid;
	kuid_t revoker_uid;
	char revoker_comm[SEP_COMM_LEN];
};

int sep_reservations_init(void);
void sep_reservations_exit(void);

/* On success the reservation owns @col. */
struct sep_reservation *sep_reservation_create(struct sep_collection *col,
					       struct sep_reserve *request);
void sep_reservation_release(struct sep_reservation *res);
void sep_reservation_free(struct sep_reservation *res);

int sep_reservation_set_sampling(struct sep_reservation *res, bool sampling);
int sep_reservation_set_deadline(struct sep_reservation *res, u64 time);
void sep_reservation_sync(struct sep_reservation *res, struct sep_sync *sync);

int sep_reservations_list(struct sep_reply *reply);
int sep_reservations_revoke(u64 id);

#endif
