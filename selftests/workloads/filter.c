// SPDX-License-Identifier: GPL-2.0
/*
 * filter NAME RUNS [FIFO]
 *
 * Loads a BPF program of this name, attached to nothing, and has the kernel run
 * it so many times, after a line has come from FIFO. Its thread takes the name too.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LENGTH 2000

static int load(const char *name)
{
	static struct bpf_insn code[LENGTH] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K } };
	static union bpf_attr attr;

	for (int i = 1; i < LENGTH - 1; i++)
		code[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 3 };
	code[LENGTH - 1].code = BPF_JMP | BPF_EXIT;
	attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	attr.insn_cnt = LENGTH;
	attr.insns = (uintptr_t)code;
	attr.license = (uintptr_t)"GPL";
	snprintf(attr.prog_name, sizeof(attr.prog_name), "%s", name);
	return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
}

int main(int argc, char **argv)
{
	static union bpf_attr attr;
	static char packet[64];
	int program;

	if (argc < 3)
		errx(2, "usage: filter NAME RUNS [FIFO]");
	program = load(argv[1]);
	if (program < 0)
		err(1, "load");
	prctl(PR_SET_NAME, argv[1]);
	if (argc > 3 && read(open(argv[3], O_RDONLY), packet, 1) != 1)
		err(1, "%s", argv[3]);
	attr.test.prog_fd = (uint32_t)program;
	attr.test.data_in = (uintptr_t)packet;
	attr.test.data_size_in = sizeof(packet);
	attr.test.repeat = (uint32_t)strtoul(argv[2], NULL, 10);
	if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &attr, sizeof(attr)))
		err(1, "run");
	return 0;
}
