// SPDX-License-Identifier: GPL-2.0
/*
 * chain MODE ARGUMENT: a known call stack.
 *
 *	depth N		spins in leaf(), below N calls of descend()
 *	kernel N	reads /dev/zero N times, from leaf_read()
 *	forged ADDRESS	spins in leaf() with that frame pointer
 *	marked VALUE	reads as kernel does, with a false chain that returns to 1, VALUE and 1
 *	tasks N		N threads named "worker", and a forked child, each spin in leaf()
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define ITERATIONS 20000000UL

/* Spins with @frame in the frame pointer; with 0, in an honest frame. */
void leaf(unsigned long iterations, unsigned long frame);
void leaf_read(int fd, void *buffer, size_t size, unsigned long frame);

__asm__(".text\n"
	".globl leaf\n"
	".type leaf, @function\n"
	"leaf:\n"
	"	push %rbp\n"
	"	mov %rsp, %rbp\n"
	"	test %rsi, %rsi\n"
	"	cmovnz %rsi, %rbp\n"
	"1:	dec %rdi\n"
	"	jnz 1b\n"
	"	pop %rbp\n"
	"	ret\n"
	".size leaf, . - leaf\n"
	".globl leaf_read\n"
	".type leaf_read, @function\n"
	"leaf_read:\n"
	"	push %rbp\n"
	"	mov %rsp, %rbp\n"
	"	test %rcx, %rcx\n"
	"	cmovnz %rcx, %rbp\n"
	"	xor %eax, %eax\n"
	"	syscall\n"
	"	pop %rbp\n"
	"	ret\n"
	".size leaf_read, . - leaf_read\n");

static __attribute__((noinline)) void descend(unsigned long depth)
{
	if (depth > 1)
		descend(depth - 1);
	else
		leaf(ITERATIONS, 0);
	__asm__ volatile("");
}

static void *work(void *name)
{
	prctl(PR_SET_NAME, name);
	leaf(ITERATIONS, 0);
	return NULL;
}

static void run_tasks(unsigned long count)
{
	pthread_t *threads = calloc(count, sizeof(*threads));

	if (!fork()) {
		work("child");
		_exit(0);
	}
	for (unsigned long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, work, "worker");
	for (unsigned long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	wait(NULL);
	free(threads);
}

int main(int argc, char **argv)
{
	static char buffer[1 << 16];
	unsigned long number = argc == 3 ? strtoul(argv[2], NULL, 0) : 0;
	unsigned long marked[] = { (unsigned long)&marked[2], 1, (unsigned long)&marked[4], number,
				   0, 1 };
	int zero = open("/dev/zero", O_RDONLY);

	if (!number)
		return 2;
	if (!strcmp(argv[1], "depth"))
		descend(number);
	else if (!strcmp(argv[1], "forged"))
		leaf(ITERATIONS, number);
	else if (!strcmp(argv[1], "marked"))
		for (int i = 0; i < 20000; i++)
			leaf_read(zero, buffer, sizeof(buffer), (unsigned long)marked);
	else if (!strcmp(argv[1], "tasks"))
		run_tasks(number);
	else
		while (number--)
			leaf_read(zero, buffer, sizeof(buffer), 0);
	return 0;
}
