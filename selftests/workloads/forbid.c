// SPDX-License-Identifier: GPL-2.0
/*
 * forbid perf_event_open|bpf|acct refuse|kill PROGRAM [ARG]...
 *
 * Runs a program under a seccomp filter against one system call, as a container or a unit has.
 */
#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int forbid(unsigned int number, unsigned int action)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, code });
}

int main(int argc, char **argv)
{
	unsigned int number = SYS_acct;

	if (argc < 4)
		errx(2, "usage: forbid CALL refuse|kill PROGRAM [ARG]...");
	if (!strcmp(argv[1], "perf_event_open"))
		number = SYS_perf_event_open;
	else if (!strcmp(argv[1], "bpf"))
		number = SYS_bpf;
	if (forbid(number, strcmp(argv[2], "kill") ? SECCOMP_RET_ERRNO | EPERM :
						     SECCOMP_RET_KILL_PROCESS))
		err(1, "seccomp");
	execvp(argv[3], argv + 3);
	err(1, "%s", argv[3]);
}
