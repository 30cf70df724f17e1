// SPDX-License-Identifier: GPL-2.0
/*
 * unframed TURNS SHAPE...: known call stacks without frame pointers.
 *
 * main() calls the function that each SHAPE names. All but vdso, kernel and
 * forked end in leaf(), which spins for TURNS.
 */
#include <alloca.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define FRAME		static __attribute__((noipa))
#define USE(value)	__asm__ volatile("" : : "r" (value) : "memory")

static unsigned long turns;
static sigjmp_buf recovery;
static char other_stack[1 << 16];

void faulty(void);
void bare(void (*callee)(void));
extern const char template[], template_end[];

/* faulty() traps at its first byte. bare() has no unwind table, and other uses for %rbp. */
__asm__(".text\n"
	".type faulty, @function\n"
	"faulty:\n"
	"	.cfi_startproc\n"
	"	ud2\n"
	"	.cfi_endproc\n"
	".size faulty, . - faulty\n"
	".type bare, @function\n"
	"bare:\n"
	"	push %rbx\n"
	"	push %rbp\n"
	"	sub $24, %rsp\n"
	"	mov $7, %ebp\n"
	"	call *%rdi\n"
	"	add $24, %rsp\n"
	"	pop %rbp\n"
	"	pop %rbx\n"
	"	ret\n"
	".size bare, . - bare\n"
	"template:\n"
	"	push %rbp\n"
	"	mov %rsp, %rbp\n"
	"	sub $32, %rsp\n"
	"	call *%rdi\n"
	"	leave\n"
	"	ret\n"
	"template_end:\n");

FRAME void leaf(void)
{
	for (unsigned long turn = 0; turn < turns; turn++)
		USE(turn);
}

FRAME int compare(const void *a, const void *b)
{
	leaf();
	return *(const int *)a - *(const int *)b;
}

/* Its caller's frame can only be found by an expression. */
FRAME void realigned(size_t size)
{
	int pair[2] __attribute__((aligned(128))) = { 2, 1 };

	USE(alloca(size));
	qsort(pair, 2, sizeof(pair[0]), compare);
	USE(pair);
}

FRAME void calls(void)
{
	realigned(turns % 64 + 100);
	USE(0);
}

FRAME void handler(int number)
{
	leaf();
	if (number == SIGILL)
		siglongjmp(recovery, 1);
}

FRAME void signalled(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	USE(0);
}

FRAME void trapped(void)
{
	signal(SIGILL, handler);
	if (!sigsetjmp(recovery, 1))
		faulty();
	USE(0);
}

FRAME void alternate(void)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_ONSTACK };

	sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL);
	sigaction(SIGILL, &action, NULL);
	if (!sigsetjmp(recovery, 1))
		faulty();
}

FRAME void coroutine(void)
{
	ucontext_t here, there;

	getcontext(&there);
	there.uc_stack = (stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) };
	there.uc_link = &here;
	makecontext(&there, leaf, 0);
	swapcontext(&here, &there);
}

FRAME void vdso(void)
{
	struct timespec now;

	for (unsigned long turn = 0; turn <= turns / 100; turn++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

FRAME void kernel(void)
{
	int zero = open("/dev/zero", O_RDONLY);

	for (unsigned long turn = 0; turn <= turns / 10000; turn++)
		USE(read(zero, other_stack, sizeof(other_stack)));
}

FRAME void *work(void *result)
{
	leaf();
	USE(0);
	return result;
}

FRAME void threaded(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, work, NULL);
	pthread_join(thread, NULL);
}

FRAME void forked(void)
{
	if (!vfork())	/* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
		_exit(0);
	wait(NULL);
}

FRAME void assembly(void)
{
	bare(leaf);
	USE(0);
}

FRAME void generated(void)
{
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(code, template, (size_t)(template_end - template));
	((void (*)(void (*)(void)))code)(leaf);
	USE(0);
}

FRAME void descend(unsigned int depth, size_t size)
{
	USE(memset(alloca(size), 'x', size));
	if (depth > 1)
		descend(depth - 1, size);
	else
		leaf();
	USE(0);
}

#define DESCENT(name, depth, size) FRAME void name(void) { descend(depth, size); USE(0); }

DESCENT(tall, 900, 1)		/* within every limit */
DESCENT(deep, 1100, 1)		/* too many frames */
DESCENT(wide, 100, 1000)	/* more than 64 KiB */

#define SHAPE(name) { #name, name }

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = {
		SHAPE(calls), SHAPE(signalled), SHAPE(trapped), SHAPE(alternate), SHAPE(coroutine),
		SHAPE(vdso), SHAPE(kernel), SHAPE(threaded), SHAPE(forked), SHAPE(assembly),
		SHAPE(generated), SHAPE(tall), SHAPE(deep), SHAPE(wide),
	};

	if (argc < 3)
		return 2;
	turns = strtoul(argv[1], NULL, 0);
	for (int i = 2; i < argc; i++) {
		size_t at = 0;

		while (strcmp(shapes[at].name, argv[i]) != 0) {
			if (++at == sizeof(shapes) / sizeof(shapes[0]))
				return 2;
		}
		shapes[at].run();
	}
	return 0;
}
