// SPDX-License-Identifier: GPL-2.0
/*
 * We sample ourselves with garbage in the stack and frame pointers. Whatever the records hold of
 * our stack must be what we can read there ourselves, so none of it can be the kernel's.
 */
#include <sys/syscall.h>

#include "garbage_rules.h"
#include "records.h"

#define ARENA_SIZE	(2UL * PAGE)
#define ARENA_WORDS	(ARENA_SIZE / sizeof(uintptr_t))
#define FRAMES		64
#define COPY_SIZE	(3UL * PAGE)
#define CASES		12
#define WALKS		(sizeof(long) == 8)

enum way { FRAME_POINTERS, COPIES, RULES, NR_WAYS };

static uintptr_t *arena;
static char *code;	/* an executable page of zeroes, for the walker to return to */
static struct sep_rule_table *table;
static uint64_t missed[2];	/* codes: of that page, and of our own */
static uint32_t self;
static int window;

static struct {
	uintptr_t sp, bp;
	uintptr_t chain[FRAMES];
	unsigned int depth;
	unsigned char bytes[COPY_SIZE];
	size_t readable;	/* bytes up to the last readable one */
} truth;

/* Unreadable memory gives an error, and not a signal. */
static bool peek(void *to, uintptr_t address, size_t size)
{
	return pwrite(window, (const void *)address, size, 0) == (ssize_t)size &&
	       pread(window, to, size, 0) == (ssize_t)size;
}

static uintptr_t in_arena(void)
{
	return (uintptr_t)arena + (one_in(8) ? below(ARENA_SIZE) : below(ARENA_SIZE / 16) * 16);
}

static uintptr_t outside(void)
{
#ifdef __x86_64__
	/* The kernel's text, modules, direct map, vmalloc, page array, entry area and vsyscalls */
	if (!one_in(4))
		return ONE_OF(0xffffffff81000000, 0xffffffffa0000000, 0xffff888001000000,
			      0xffffc90000000000, 0xffffea0000000000, 0xfffffe0000000000,
			      0xffffffffff600000) + below(PAGE / 8) * 8UL;
	if (one_in(2))
		return ONE_OF(0x7ffffffff000, 1UL << 47, 1UL << 63, any() | 1UL << 62) - below(24);
#endif
	return ONE_OF(0, PAGE, (uintptr_t)arena, (uintptr_t)arena + ARENA_SIZE) - below(24);
}

static void random_stack(void)
{
	uintptr_t frame[2], fp;

	/* The chains wander, loop, and sooner or later leave. */
	for (size_t i = 0; i < ARENA_WORDS; i += 2) {
		arena[i] = one_in(4) ? outside() : in_arena();
		arena[i + 1] = table && !one_in(8) ? (uintptr_t)code + below(PAGE) : any();
	}
	truth.sp = one_in(2) ? in_arena() : outside();
	truth.bp = one_in(3) ? outside() : in_arena();

	truth.depth = 0;
	for (fp = truth.bp; truth.depth < FRAMES && peek(frame, fp, sizeof(frame)); fp = frame[0])
		truth.chain[truth.depth++] = frame[1];
	memset(truth.bytes, 0, sizeof(truth.bytes));
	truth.readable = 0;
	for (size_t at = 0, step; at < COPY_SIZE; at += step) {
		step = PAGE - (truth.sp + at) % PAGE;
		step = step < COPY_SIZE - at ? step : COPY_SIZE - at;
		if (peek(truth.bytes + at, truth.sp + at, step))
			truth.readable = at + step;
	}
}

#ifdef __x86_64__
#define SP "%%rsp"
#define BP "%%rbp"
#define CALL(number, command) \
	"mov %[" number "], %%eax; mov %[fd], %%edi; mov %[" command "], %%esi; syscall;"
#define CLOBBERS "rax", "rcx", "rsi", "rdi", "r11"
#else
#define SP "%%esp"
#define BP "%%ebp"
#define CALL(number, command) \
	"mov %[" number "], %%eax; mov %[fd], %%ebx; mov %[" command "], %%ecx; int $0x80;"
#define CLOBBERS "eax", "ebx", "ecx"
#endif

/*
 * The registers are garbage before sampling starts and until it has stopped. The first call puts
 * them where the kernel saves them, for a sample that lands inside the entry of the second.
 */
static __attribute__((noinline)) void wander(int fd)
{
	static uintptr_t saved_sp, saved_bp;
	static unsigned int rounds;

	rounds = 8;
	__asm__ volatile("mov " SP ", %[saved_sp]; mov " BP ", %[saved_bp];"
			 "mov %[sp], " SP "; mov %[bp], " BP ";"
			 CALL("ioctl", "stop")
			 CALL("ioctl", "start")
			 "1: mov $20000, %%eax; 2: dec %%eax; jnz 2b;"
			 CALL("ioctl", "start")
			 "decl %[rounds]; jnz 1b;"
			 CALL("ioctl", "stop")
			 "mov %[saved_sp], " SP "; mov %[saved_bp], " BP
			 : [saved_sp] "+m" (saved_sp), [saved_bp] "+m" (saved_bp),
			   [rounds] "+m" (rounds)
			 : [sp] "m" (truth.sp), [bp] "m" (truth.bp), [fd] "d" (fd),
			   [ioctl] "i" (SYS_ioctl), [start] "i" (SEP_IOC_START),
			   [stop] "i" (SEP_IOC_STOP)
			 : CLOBBERS, "cc", "memory");
}

static void inspect_copy(const struct sep_user_stack *stack)
{
	require((uintptr_t)stack->regs[SEP_REG_SP] == truth.sp);
	require((uintptr_t)stack->regs[SEP_REG_BP] == truth.bp);
	for (int i = 0; i < SEP_NR_REGS; i++)
		require_that(i == SEP_REG_SP || i == SEP_REG_BP ||
			     stack->regs[i] >> 32 != UINT32_MAX ||
			     stack->regs[i] > (uint64_t)-PAGE, "register %d is %#llx", i,
			     stack->regs[i]);
	require_that(stack->size <= truth.readable &&
		     !memcmp(stack->data, truth.bytes, stack->size),
		     "%u bytes at %#lx are not ours", stack->size, (unsigned long)truth.sp);
	histogram(stack->size ? "copies" : "empty_copies", 1);
}

/* Rules reach no further than the guard pages, so the walker can find nothing but this. */
static void require_ours(uint64_t value)
{
	require_that(!value || value == truth.bp || value - (uintptr_t)wander < PAGE ||
		     memmem(arena, ARENA_SIZE, &value, sizeof(value)),
		     "the walker has read %#llx from %#lx and %#lx", (unsigned long long)value,
		     (unsigned long)truth.sp, (unsigned long)truth.bp);
}

static void inspect_walk(const struct sep_sample *sample)
{
	const struct sep_user_stack *rest = stack_of(sample);
	uint64_t word;

	for (unsigned int i = 0; i < sample->nr_user; i++)
		require_ours(sample->frames[sample->nr_kernel + i] & ~SEP_FRAME_EXACT);
	histogram("walked", sample->nr_user);
	if (!rest)
		return;
	for (int i = 0; i < SEP_NR_REGS; i++)
		if (i != SEP_REG_SP)
			require_ours(rest->regs[i]);
	require(!rest->size || (peek(&word, rest->regs[SEP_REG_SP], sizeof(word)) &&
				word == rest->data[0]));
}

static void inspect(const struct sep_sample *sample)
{
	const __u64 *frames = sample->frames + sample->nr_kernel;
	unsigned int count = sample->nr_user;

	if (sample->head.tid != self)
		return;
	histogram(sample->head.flags & SEP_SAMPLE_KERNEL ? "in_kernel" : "in_user", 1);
	if (miss_of(sample))
		missed[miss_of(sample)->address - (uintptr_t)code >= PAGE] = miss_of(sample)->code;
	if (sample->head.flags & SEP_SAMPLE_WALKED) {
		inspect_walk(sample);
		return;
	}
	if (stack_of(sample))
		inspect_copy(stack_of(sample));
	if (count && *frames - (uintptr_t)wander < PAGE) {
		frames++;
		count--;
	}
	for (unsigned int i = 0; i < count; i++)
		require_that(i < truth.depth && frames[i] == truth.chain[i],
			     "frame %u from %#lx is %#llx, which is not ours", i,
			     (unsigned long)truth.bp, frames[i]);
	histogram("frames", count);
}

static void run_cases(enum sep_engine engine, enum way way)
{
	struct session session;

	session_plan(&session, engine, UNACCOUNTED);
	session_add(&session, SEP_EVENT_SWITCH);
	if (engine != SEP_ENGINE_TIMER)
		session.events[0].period = 5000;
	session.request.ring_size = 16 * SEP_MIN_RING_SIZE;
	session.request.max_frames = FRAMES;
	session.request.stack_size = way == COPIES ? COPY_SIZE : 0;
	/* With the smallest copy the walker keeps its frames, and shows its registers. */
	if (way == RULES)
		rules_plan(&session, sizeof(uint64_t));
	session.inspect = inspect;
	session_open(&session);
	table = way == RULES ? rules_map(&session) : NULL;
	/* Few cases have both a pointer into the kernel and a rule that follows it. */
	for (int left = table ? 5 * CASES : CASES; left--;) {
		for (size_t i = 0; table && i < LENGTH(missed); i++)
			rules_invent(table, missed[i], PAGE);
		random_stack();
		wander(session.fd);
		session_drain(&session);
	}
	if (table)
		rules_unmap(table);
	session_close(&session);
	histogram("stacks", CASES);
}

void trial_stacks(unsigned int count)
{
	char *guarded = mmap(NULL, ARENA_SIZE + 3 * (COPY_SIZE + PAGE) + PAGE, PROT_NONE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	arena = (uintptr_t *)(guarded + COPY_SIZE + PAGE);
	require(guarded != MAP_FAILED && !mprotect(arena, ARENA_SIZE, PROT_READ | PROT_WRITE));
	code = (char *)arena + ARENA_SIZE + COPY_SIZE + PAGE;
	require(!mprotect(code, PAGE, PROT_READ | PROT_EXEC));
	window = memfd_create("window", 0);
	self = getpid();
	for (unsigned int n = 0; total("stacks") < count || !total("frames") || !total("copies") ||
	     !total("in_kernel") || !total("in_user") || (WALKS && !total("walked")); n++)
		run_cases(SEP_ENGINE_DIRECT + (n + n / NR_WAYS) % 3, n % NR_WAYS);
}
