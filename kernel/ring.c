// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/slab.h>

#include "compat.h"
#include "resources.h"
#include "ring.h"

static_assert(sizeof(struct sep_ring_control) == 1024);
static_assert(SEP_MIN_RING_SIZE / 8 * 5 >= SEP_MAX_RECORD);

/* The reader is woken each time that this much has been written. */
static unsigned long wake_step(const struct sep_ring *ring)
{
	return (ring->mask + 1) / 8;
}

static void wake_readers(struct work_struct *work)
{
	wake_up_interruptible(container_of(work, struct sep_ring, wake_later)->readers);
}

static void on_wake(struct irq_work *work)
{
	struct sep_ring *ring = container_of(work, struct sep_ring, wake);

	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		queue_work(sep_workqueue, &ring->wake_later);
	else
		wake_readers(&ring->wake_later);
}

void sep_ring_wake(struct sep_ring *ring, unsigned long head)
{
	ring->wake_at = head + wake_step(ring);
	irq_work_queue(&ring->wake);
}

/* Counts a loss. A full ring's head may never reach @wake_at, so wake the reader now, once. */
void sep_ring_drop(struct sep_ring *ring, u64 *lost)
{
	unsigned long head = local_read(&ring->head);

	sep_ring_count(lost, 1);
	if (ring->wake_at != head + wake_step(ring))
		sep_ring_wake(ring, head);
}

bool sep_ring_is_readable(struct sep_ring *ring)
{
	return local_read(&ring->head) - READ_ONCE(ring->control->tail) >= wake_step(ring);
}

static void publish(struct sep_ring *ring)
{
	unsigned long head;

	/* An NMI that interrupts a write leaves its record for us to publish. */
	do {
		WRITE_ONCE(ring->writing, true);
		barrier();
		head = local_read(&ring->head);
		smp_store_release(&ring->control->head, head); /* B */
		barrier();
		WRITE_ONCE(ring->writing, false);
		barrier();
	} while (head != local_read(&ring->head));

	if (head >= ring->wake_at)
		sep_ring_wake(ring, head);
}

/* Returns where the record ends, or 0 if it would fill the ring past @room. */
static unsigned long append(struct sep_ring *ring, const struct sep_record *record,
			    unsigned long room)
{
	unsigned long head, end = 0;

	WRITE_ONCE(ring->writing, true);
	barrier();
	for (;;) {
		head = local_read(&ring->head);
		if (!sep_ring_fits(ring, head, record->size, room))
			break;
		if (local_cmpxchg(&ring->head, head, head + record->size) == head) {
			memcpy(ring->data + (head & ring->mask), (const void *)record,
			       record->size);
			end = head + record->size;
			break;
		}
	}
	publish(ring);
	return end;
}

/*
 * The reader takes a snapshot when it reads a SEP_RECORD_LOST, so an unread one also covers later
 * losses. The ring's last bytes are reserved for that record.
 */
void sep_ring_drop_task_record(struct sep_ring *ring, u64 time)
{
	struct sep_record lost = { .type = SEP_RECORD_LOST, .size = sizeof(lost), .time = time };

	if (READ_ONCE(ring->control->tail) >= ring->loss_end)
		ring->loss_end = append(ring, &lost, ring->mask + 1);
	sep_ring_drop(ring, &ring->control->lost_tasks);
}

void sep_ring_write(struct sep_ring *ring, const struct sep_record *record)
{
	bool is_sample = record->type == SEP_RECORD_SAMPLE;

	if (is_sample || record->type == SEP_RECORD_RUN || record->type == SEP_RECORD_WAKE) {
		if (!append(ring, record, ring->sample_room))
			sep_ring_drop(ring, is_sample ? &ring->control->lost_samples :
							&ring->control->lost_tasks);
	} else if (!append(ring, record, ring->mask + 1 - sizeof(struct sep_record))) {
		sep_ring_drop_task_record(ring, record->time);
	}
}

/* The control page, the data, and room for a record that starts at the very end. */
size_t sep_ring_span(size_t size, size_t max_sample)
{
	return PAGE_SIZE + size + PAGE_ALIGN(sep_ring_max_record(max_sample));
}

/* On failure too, the caller calls sep_ring_destroy(). */
int sep_ring_init(struct sep_ring *ring, size_t size, size_t max_sample, int node,
		  wait_queue_head_t *readers)
{
	gfp_t gfp = GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN;
	int err;

	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		sep_irq_work_init_hard(&ring->wake, on_wake);
	else
		init_irq_work(&ring->wake, on_wake);
	INIT_WORK(&ring->wake_later, wake_readers);
	ring->readers = readers;
	ring->mask = size - 1;
	ring->sample_room = size - size / 4;
	ring->nmi_room = ring->sample_room - max_sample;
	ring->wake_at = wake_step(ring);

	ring->scratch = kvmalloc_node(sep_ring_max_record(max_sample), gfp, node);
	if (!ring->scratch)
		return -ENOMEM;
	err = sep_pages_alloc(&ring->memory, sep_ring_span(size, max_sample), node);
	if (err)
		return err;
	ring->control = ring->memory.address;
	ring->data = (void *)ring->control + PAGE_SIZE;
	return 0;
}

void sep_ring_destroy(struct sep_ring *ring)
{
	irq_work_sync(&ring->wake);
	cancel_work_sync(&ring->wake_later);
	sep_pages_free(&ring->memory);
	kvfree(ring->scratch);
}
