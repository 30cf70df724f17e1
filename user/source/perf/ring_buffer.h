/* SPDX-License-Identifier: GPL-2.0 */
/* One of perf's ring buffers, which any event of its CPU can write to. */
#ifndef SEP_SOURCE_PERF_RING_BUFFER_H
#define SEP_SOURCE_PERF_RING_BUFFER_H

#include "source/perf/decode.h"
#include "source/perf/open.h"

struct perf_buffer {
	struct perf_event_mmap_page *page;	/* NULL unless it is open */
	int fd;					/* of the dummy event that owns it */
	uint32_t size;
	uint64_t position;			/* of the first record that has not been taken */
};

struct perf_buffer_setup {
	pid_t owner;		/* a thread; 0 for the calling one, or -1 for the CPU */
	int cpu;		/* or -1 for any */
	uint32_t size;
	uint32_t watermark;	/* @epoll is woken each time that so many bytes were written */
	int epoll;		/* or -1 */
	bool forks;		/* it gets the owner's own FORK and EXIT records */
};

/* On failure errno is set too: ENOBUFS if a smaller one might do. */
int perf_buffer_open(struct perf_buffer *buffer, const struct perf_buffer_setup *setup,
		     struct error *err);
void perf_buffer_close(struct perf_buffer *buffer);

/* The position after the last record. */
static inline uint64_t perf_buffer_head(const struct perf_buffer *buffer)
{
	return buffer->page ? __atomic_load_n(&buffer->page->data_head, __ATOMIC_ACQUIRE) :
			      buffer->position;
}

/* As much of a record as can be read without copying it. */
struct perf_peek {
	struct perf_event_header header;
	uint64_t id;		/* of a sample's event */
};

struct perf_peek perf_buffer_peek(const struct perf_buffer *buffer, uint64_t position);
uint64_t perf_buffer_time(const struct perf_buffer *buffer, uint64_t position);
/* The record in one piece: if it wraps around, it is copied to @scratch. */
const struct perf_event_header *perf_buffer_record(const struct perf_buffer *buffer,
						   uint64_t position, union record_space *scratch);
/* Gives the first @size bytes back to the kernel. */
void perf_buffer_advance(struct perf_buffer *buffer, size_t size);

#endif
