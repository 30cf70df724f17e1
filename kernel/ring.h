/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The ring buffer has one reader, in user space, and writers at two levels on one CPU:
 * code with interrupts off, and the NMI that can land inside it.
 *
 *	writer				reader
 *	load-acquire tail (A)		load-acquire head (C)
 *	store the record		load the records
 *	store-release head (B)		store-release tail (D)
 *
 * A pairs with D, and B with C. The reader can write anything to any page, so
 * nothing read back from one is used as an address or a length.
 */
#ifndef SEP_RING_H
#define SEP_RING_H

#include <linux/irq_work.h>
#include <linux/kernel.h>
#include <linux/limits.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <asm/local.h>

#include "shared_pages.h"
#include "uapi/sepdrv.h"

/* The largest record, except for a sample with a memory access, branches or a stack copy. */
#define SEP_MAX_RECORD	(sizeof(struct sep_sample) + SEP_MAX_FRAMES * sizeof(u64))

struct sep_ring {
	local_t head;
	unsigned long mask;
	unsigned long sample_room;	/* bytes that samples may fill; task records get the rest */
	unsigned long nmi_room;		/* @sample_room less the largest sample */
	unsigned long wake_at;
	unsigned long loss_end;		/* where the last SEP_RECORD_LOST ends */
	bool writing;			/* code outside an NMI has a record half written */
	void *data;
	struct sep_ring_control *control;
	void *scratch;			/* for code outside an NMI to build a record in */
	struct irq_work wake;
	struct work_struct wake_later;	/* PREEMPT_RT: waking can sleep */
	wait_queue_head_t *readers;
	struct sep_pages memory;
};

/* @max_sample is at most five eighths of @size. */
size_t sep_ring_span(size_t size, size_t max_sample);
int sep_ring_init(struct sep_ring *ring, size_t size, size_t max_sample, int node,
		  wait_queue_head_t *readers);
void sep_ring_destroy(struct sep_ring *ring);
bool sep_ring_is_readable(struct sep_ring *ring);
void sep_ring_wake(struct sep_ring *ring, unsigned long head);
void sep_ring_drop(struct sep_ring *ring, u64 *lost);

/* Counts a lost record of a task or mapping, and tells the reader. Interrupts must be off. */
void sep_ring_drop_task_record(struct sep_ring *ring, u64 time);

/* Copies a record in, or counts it as lost. Interrupts must be off. */
void sep_ring_write(struct sep_ring *ring, const struct sep_record *record);

/* Adds to a total in the control page, in one instruction that an NMI cannot split. */
static __always_inline void sep_ring_count(u64 *total, u64 amount)
{
	local_add(amount, (local_t *)total);
}

static inline size_t sep_ring_max_record(size_t max_sample)
{
	return max(max_sample, SEP_MAX_RECORD);
}

static __always_inline bool sep_ring_fits(struct sep_ring *ring, unsigned long head, size_t size,
					  unsigned long room)
{
	return head - smp_load_acquire(&ring->control->tail) <= room - size; /* A */
}

/*
 * Nothing interrupts an NMI, so it writes straight into the ring, at *@sample, and then commits the
 * size that it wrote. If the largest sample would not fit, counts a loss and returns false.
 */
static __always_inline bool sep_ring_nmi_begin(struct sep_ring *ring, struct sep_sample **sample)
{
	unsigned long head = local_read(&ring->head);

	*sample = ring->data + (head & ring->mask);
	if (likely(sep_ring_fits(ring, head, 0, ring->nmi_room)))
		return true;
	sep_ring_drop(ring, &ring->control->lost_samples);
	return false;
}

static __always_inline void sep_ring_nmi_commit(struct sep_ring *ring, size_t size)
{
	unsigned long head = local_read(&ring->head) + size;

	local_set(&ring->head, head);
	if (unlikely(READ_ONCE(ring->writing)))
		return;
	smp_store_release(&ring->control->head, head); /* B */
	if (unlikely(head >= ring->wake_at))
		sep_ring_wake(ring, head);
}

#endif
