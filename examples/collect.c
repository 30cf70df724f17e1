// SPDX-License-Identifier: GPL-2.0
/*
 * Samples cycles through /dev/sepdrv while it spins for a second, and prints
 * each sample as "CPU PID ADDRESS". sepdrv(4) describes the interface.
 *
 *	cc collect.c -o collect && sudo sepreg -i && sudo ./collect
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include <sepdrv.h>

/* A longer collection would call this whenever poll() says so. */
static void drain(struct sep_ring_control *ring, const struct sep_reserve *reserve, __u32 cpu)
{
	const char *data = (const char *)ring + reserve->data_offset;
	__u64 head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);

	for (__u64 tail = ring->tail; tail < head;) {
		const struct sep_record *record = (const void *)(data + tail % reserve->ring_size);
		const struct sep_sample *sample = (const void *)record;

		if (record->type == SEP_RECORD_SAMPLE)
			printf("%u %u %#llx\n", cpu, record->pid, sample->ip);
		tail += record->size;
	}
	__atomic_store_n(&ring->tail, head, __ATOMIC_RELEASE);
	if (ring->lost_samples)
		warnx("CPU %u lost %llu samples", cpu, ring->lost_samples);
}

static void spin(void)
{
	clock_t end = clock() + CLOCKS_PER_SEC;

	while (clock() < end)
		for (int i = 0; i < 100000; i++)
			__asm__ __volatile__("");
}

int main(void)
{
	struct sep_event cycles = {
		.kind = SEP_EVENT_GENERIC,
		.config = SEP_GENERIC_CYCLES,
		.flags = SEP_EVENT_USER | SEP_EVENT_KERNEL,
		.period = 2000000,
	};
	struct sep_reserve reserve = {
		.engine = SEP_ENGINE_DIRECT,
		.events = (uintptr_t)&cycles,
		.nr_events = 1,
		.ring_size = 1 << 20,
		.label = "example",
	};
	int fd = open(SEP_DEVICE_PATH, O_RDWR | O_CLOEXEC);
	struct sep_info info;

	if (fd < 0 || ioctl(fd, SEP_IOC_INFO, &info))
		err(1, "%s", SEP_DEVICE_PATH);
	if (info.abi < SEP_ABI_VERSION || info.abi_oldest > SEP_ABI_VERSION)
		errx(1, "driver %s does not speak interface %d", info.version, SEP_ABI_VERSION);
	if (ioctl(fd, SEP_IOC_RESERVE, &reserve))
		err(1, "cannot reserve the PMU (enum sep_reason %u)", reserve.refusal.reason);

	if (ioctl(fd, SEP_IOC_START))
		err(1, "cannot start");
	spin();
	if (ioctl(fd, SEP_IOC_STOP))
		err(1, "cannot stop");

	for (__u32 cpu = 0; cpu < reserve.nr_rings; cpu++) {
		void *ring = mmap(NULL, reserve.ring_span, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
				  (off_t)cpu * reserve.ring_span);

		if (ring == MAP_FAILED && errno == ENXIO)
			continue;
		if (ring == MAP_FAILED)
			err(1, "cannot map ring %u", cpu);
		drain(ring, &reserve, cpu);
		munmap(ring, reserve.ring_span);
	}
	/* This frees the PMU, as would any way of exiting. */
	return close(fd) ? EXIT_FAILURE : EXIT_SUCCESS;
}
