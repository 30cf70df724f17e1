// SPDX-License-Identifier: GPL-2.0
#include "bench/feed/device.h"

#include <err.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "base/util.h"

#define DATA_OFFSET	4096U
#define OVERHANG	4096U
#define FUNCTION_SIZE	256

int __real_ioctl(int fd, unsigned long request, void *arg);
void *__real_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset);

uint64_t device_time = 1000 * NSEC_PER_SEC;
uint32_t device_ring_size;

static int device_fd = -2;
static uint32_t nr_rings;
static struct sep_ring_control **rings;
static bool woke;

int device_create(unsigned int nr_cpus)
{
	nr_rings = nr_cpus + 1;
	rings = xcalloc(nr_rings, sizeof(void *));
	device_fd = eventfd(0, EFD_CLOEXEC);
	return device_fd;
}

void device_put(unsigned int cpu, const struct sep_record *record)
{
	struct sep_ring_control *ring = rings[cpu];

	if (ring->head + record->size - ring->tail > device_ring_size)
		errx(1, "the collector has not drained ring %u", cpu);
	memcpy((char *)ring + DATA_OFFSET + (ring->head & (device_ring_size - 1)), record,
	       record->size);
	ring->head += record->size;
	woke |= ring->head - ring->tail >= device_ring_size / 8;
}

bool device_woke(void)
{
	bool result = woke;

	woke = false;
	return result;
}

static void reserve(struct sep_reserve *arg)
{
	device_ring_size = arg->ring_size;
	arg->nr_rings = nr_rings;
	arg->ring_span = DATA_OFFSET + device_ring_size + OVERHANG;
	arg->data_offset = DATA_OFFSET;
}

static void name(struct sep_symbol *symbol)
{
	symbol->start = symbol->address / FUNCTION_SIZE * FUNCTION_SIZE;
	symbol->size = FUNCTION_SIZE;
	snprintf(symbol->name, sizeof(symbol->name), "kernel_%llx", symbol->start - KERNEL_TEXT);
}

int __wrap_ioctl(int fd, unsigned long request, void *arg)
{
	if (fd != device_fd)
		return __real_ioctl(fd, request, arg);
	if (request == SEP_IOC_RESERVE)
		reserve(arg);
	else if (request == SEP_IOC_SYMBOL)
		name(arg);
	return 0;
}

/* Shared memory, which like the driver's rings is not counted as the collector's own. */
void *__wrap_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	if (fd != device_fd)
		return __real_mmap(address, size, protection, flags, fd, offset);
	address = __real_mmap(NULL, size, protection, flags | MAP_ANONYMOUS, -1, 0);
	if (size != sizeof(struct sep_rule_table))
		rings[(size_t)offset / size] = address;
	return address;
}

uint64_t __wrap_monotonic_ns(void)
{
	return device_time;
}
