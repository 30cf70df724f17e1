// SPDX-License-Identifier: GPL-2.0
/*
 * unframed ITERATIONS SHAPE...: known call stacks without frame pointers.
 *
 * main() calls the function that each SHAPE names. All but vdso, kernel, formatted
 * and forked end in leaf(), which spins for ITERATIONS.
 */
#include <alloca.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define noinline __attribute__((noinline))

/* Keeps @value from being optimized away, and the call before it from becoming a jump. */
static inline __attribute__((always_inline)) void use(unsigned long value)
{
	__asm__ volatile("" : : "r" (value) : "memory");
}

static unsigned long iterations;
static sigjmp_buf recovery;
static char other_stack[1 << 16] __attribute__((aligned(16)));
static char *high_stack;

void faulty(void);
void bare(void (*callee)(void));
void opaque(void (*callee)(void));
void sloppy(void (*callee)(void));
void on_stack(void (*callee)(void), void *top);
extern const char template[], template_end[];

/*
 * faulty() traps at its first byte. bare() has no unwind table, and other uses
 * for %rbp. Nor has opaque(), which leaves %rbp alone and hides its return.
 * The table of sloppy() leaves out what it pushes.
 * on_stack() switches stacks as rustc does when it runs short.
 */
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
	".type opaque, @function\n"
	"opaque:\n"
	"	lea 1f(%rip), %rax\n"
	"	push %rax\n"
	"	call *%rdi\n"
	"	jmp *(%rsp)\n"
	"1:	pop %rax\n"
	"	ret\n"
	".size opaque, . - opaque\n"
	".type sloppy, @function\n"
	"sloppy:\n"
	"	.cfi_startproc\n"
	"	push $7\n"
	"	call *%rdi\n"
	"	pop %rax\n"
	"	ret\n"
	"	.cfi_endproc\n"
	".size sloppy, . - sloppy\n"
	".type on_stack, @function\n"
	"on_stack:\n"
	"	.cfi_startproc\n"
	"	push %rbp\n"
	"	.cfi_def_cfa_offset 16\n"
	"	.cfi_offset %rbp, -16\n"
	"	mov %rsp, %rbp\n"
	"	.cfi_def_cfa_register %rbp\n"
	"	mov %rsi, %rsp\n"
	"	call *%rdi\n"
	"	leave\n"
	"	.cfi_def_cfa %rsp, 8\n"
	"	ret\n"
	"	.cfi_endproc\n"
	".size on_stack, . - on_stack\n"
	"template:\n"
	"	push %rbp\n"
	"	mov %rsp, %rbp\n"
	"	sub $32, %rsp\n"
	"	call *%rdi\n"
	"	leave\n"
	"	ret\n"
	"template_end:\n");

static noinline void leaf(void)
{
	for (unsigned long i = 0; i < iterations; i++)
		use(i);
}

static noinline int compare(const void *a, const void *b)
{
	leaf();
	return *(const int *)a - *(const int *)b;
}

/* Its caller's frame can only be found by an expression. */
static noinline void realigned(size_t size)
{
	int pair[2] __attribute__((aligned(128))) = { 2, 1 };

	use((unsigned long)alloca(size));
	qsort(pair, 2, sizeof(pair[0]), compare);
	use((unsigned long)pair);
}

static noinline void calls(void)
{
	realigned(iterations % 64 + 100);
	use(0);
}

static noinline void handler(int number)
{
	leaf();
	if (number == SIGILL)
		siglongjmp(recovery, 1);
}

static noinline void signalled(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	use(0);
}

static noinline void trapped(void)
{
	signal(SIGILL, handler);
	if (!sigsetjmp(recovery, 1))
		faulty();
	use(0);
}

static noinline void alternate(void)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_ONSTACK };

	sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL);
	sigaction(SIGILL, &action, NULL);
	if (!sigsetjmp(recovery, 1))
		faulty();
}

static noinline void coroutine(void)
{
#ifdef __GLIBC__
	ucontext_t here, there;

	getcontext(&there);
	there.uc_stack = (stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) };
	there.uc_link = &here;
	makecontext(&there, leaf, 0);
	swapcontext(&here, &there);
#endif
}

static noinline void switched(void)
{
	on_stack(leaf, other_stack + sizeof(other_stack));
	use(0);
}

/* The other stack is above the caller's frame. */
static noinline void lifted(void)
{
	on_stack(leaf, high_stack);
	use(0);
}

static noinline void formatted(void)
{
	char text[64];

	for (unsigned long i = 0; i <= iterations / 1000; i++)
		use(snprintf(text, sizeof(text), "%5lu %s %g", i, "and", (double)i / 7));
}

static noinline void vdso(void)
{
	struct timespec now;

	for (unsigned long i = 0; i <= iterations / 100; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

static noinline void kernel(void)
{
	int zero = open("/dev/zero", O_RDONLY);

	for (unsigned long i = 0; i <= iterations / 10000; i++)
		use(read(zero, other_stack, sizeof(other_stack)));
}

static noinline void *work(void *result)
{
	leaf();
	use(0);
	return result;
}

static noinline void threaded(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, work, NULL);
	pthread_join(thread, NULL);
}

static noinline void forked(void)
{
	if (!vfork())	/* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
		_exit(0);
	wait(NULL);
}

static noinline void assembly(void)
{
	bare(leaf);
	use(0);
}

static noinline void framed(void)
{
	use((unsigned long)__builtin_frame_address(0));
	opaque(leaf);
	use(0);
}

static noinline void obscured(void)
{
	framed();
	use(0);
}

static noinline void generated(void)
{
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(code, template, (size_t)(template_end - template));
	((void (*)(void (*)(void)))code)(leaf);
	use(0);
}

static inline __attribute__((always_inline)) void call_in_file(const char *path, const char *header)
{
	int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
	char *code;

	use(write(fd, header, strlen(header)));
	use(write(fd, template, (size_t)(template_end - template)));
	usleep(100000);	/* so that the file's time is plainly before the mapping's */
	code = mmap(NULL, 4096, PROT_EXEC, MAP_PRIVATE, fd, 0);
	((void (*)(void (*)(void)))(code + strlen(header)))(leaf);
	use(0);
}

static noinline void foreign(void)
{
	call_in_file("generated.code", "");
}

static noinline void damaged(void)
{
	call_in_file("broken.so", "\177ELF");
}

static noinline void misdescribed(void)
{
	sloppy(leaf);
	use(0);
}

/* Most pages of its frame are never touched. */
static noinline void spacious(void)
{
	char buffer[48 << 10];

	use((unsigned long)buffer);
	leaf();
	use(0);
}

static noinline void buffered(void)
{
	spacious();
	use(0);
}

static noinline void descend(unsigned int depth, size_t size)
{
	use((unsigned long)memset(alloca(size), 'x', size));
	if (depth > 1)
		descend(depth - 1, size);
	else
		leaf();
	use(0);
}

/* Like descend(), but without the frame pointer that alloca() brings. */
static noinline void plunge(unsigned int depth)
{
	char filler[1000];

	use((unsigned long)memset(filler, 'x', sizeof(filler)));
	if (depth > 1)
		plunge(depth - 1);
	else
		leaf();
	use(0);
}

static noinline void bulky(void)
{
	plunge(100);
	use(0);
}

#define DESCENT(name, depth, size) static noinline void name(void) { descend(depth, size); use(0); }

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
		SHAPE(generated), SHAPE(foreign), SHAPE(tall), SHAPE(deep), SHAPE(wide),
		SHAPE(obscured), SHAPE(switched), SHAPE(lifted), SHAPE(formatted), SHAPE(damaged),
		SHAPE(misdescribed), SHAPE(buffered), SHAPE(bulky), {}
	};
	char room[512] __attribute__((aligned(16)));

	if (argc < 3)
		return 2;
	iterations = strtoul(argv[1], NULL, 0);
	for (int i = 2; i < argc; i++) {
		size_t at = 0;

		while (strcmp(shapes[at].name, argv[i]) != 0) {
			if (!shapes[++at].name)
				return 2;
		}
		high_stack = memset(room, 0, sizeof(room)) + sizeof(room);
		shapes[at].run();
		high_stack = NULL;
	}
	return 0;
}
