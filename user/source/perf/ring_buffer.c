// SPDX-License-Identifier: GPL-2.0
#include "source/perf/ring_buffer.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096UL

static int explain_mmap(uint32_t size, struct error *err)
{
	if (errno == EPERM)
		return error_set(err, STATUS_DENIED,
				 "the limit on locked memory is too low for a sample buffer of %u KiB on each CPU. Raise 'ulimit -l' or kernel.perf_event_mlock_kb.",
				 size >> 10);
	return error_set(err, STATUS_FAILED,
			 "cannot map a sample buffer of %u KiB for each CPU: %s. Raise 'ulimit -v', or lower -buffer-size.",
			 size >> 10, strerror(errno));
}

int perf_buffer_open(struct perf_buffer *buffer, const struct perf_buffer_setup *setup,
		     struct error *err)
{
	struct perf_event_attr attr = perf_attr(NULL, &(struct perf_rights){});
	void *page;
	int fd;

	attr.disabled = !setup->forks;
	attr.task = setup->forks;
	attr.watermark = 1;
	attr.wakeup_watermark = setup->watermark;
	fd = perf_open(&attr, setup->owner, setup->cpu, -1);
	if (fd < 0)
		return perf_explain("task records", err);
	page = mmap(NULL, PAGE + setup->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED) {
		explain_mmap(setup->size, err);
		close(fd);
		errno = ENOBUFS;
		return -1;
	}
	*buffer = (struct perf_buffer){ page, fd, setup->size, 0 };
	if (setup->epoll >= 0)
		epoll_ctl(setup->epoll, EPOLL_CTL_ADD, fd,
			  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	return 0;
}

void perf_buffer_close(struct perf_buffer *buffer)
{
	if (buffer->page) {
		munmap(buffer->page, PAGE + buffer->size);
		close_fd(&buffer->fd);
	}
	*buffer = (struct perf_buffer){};
}

/* Records are made of 64-bit words, and none of those straddles the end. */
static const void *word_at(const struct perf_buffer *buffer, uint64_t position)
{
	return (const char *)buffer->page + PAGE + (position & (buffer->size - 1));
}

struct perf_peek perf_buffer_peek(const struct perf_buffer *buffer, uint64_t position)
{
	return (struct perf_peek){
		*(const struct perf_event_header *)word_at(buffer, position),
		*(const uint64_t *)word_at(buffer, position + offsetof(struct perf_sample, id)),
	};
}

uint64_t perf_buffer_time(const struct perf_buffer *buffer, uint64_t position)
{
	size_t offset = perf_record_time_offset(word_at(buffer, position));

	return *(const uint64_t *)word_at(buffer, position + offset);
}

const struct perf_event_header *perf_buffer_record(const struct perf_buffer *buffer,
						   uint64_t position, union record_space *scratch)
{
	const struct perf_event_header *record = word_at(buffer, position);
	size_t room = buffer->size - (position & (buffer->size - 1));

	if (record->size <= room)
		return record;
	memcpy(mempcpy(scratch, record, room), word_at(buffer, 0), record->size - room);
	return (const void *)scratch;
}

void perf_buffer_advance(struct perf_buffer *buffer, size_t size)
{
	buffer->position += size;
	__atomic_store_n(&buffer->page->data_tail, buffer->position, __ATOMIC_RELEASE);
}
