// SPDX-License-Identifier: GPL-2.0
/*
 * hold kvm | software | hardware | secret
 *
 * Holds a KVM guest or a perf event until it is killed, or spins undumpable.
 */
#include <fcntl.h>
#include <linux/kvm.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static __attribute__((noinline)) void keep_secret(void)
{
	for (;;)
		__asm__ volatile("" : : "r" (__builtin_frame_address(0)));
}

int main(int argc, char **argv)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .exclude_kernel = 1 };
	const char *what = argc == 2 ? argv[1] : "";
	long result;

	attr.type = strcmp(what, "software") ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE;
	if (!strcmp(what, "kvm"))
		result = ioctl(open("/dev/kvm", O_RDWR), KVM_CREATE_VM, 0);
	else if (!strcmp(what, "secret"))
		result = prctl(PR_SET_DUMPABLE, 0);
	else
		result = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	if (result < 0) {
		perror(what);
		return 1;
	}
	prctl(PR_SET_NAME, "holding");
	if (!strcmp(what, "secret"))
		keep_secret();
	pause();
	return 0;
}
