// SPDX-License-Identifier: GPL-2.0
/*
 * Steps through a program, keeps its true stack by watching calls and returns,
 * and unwinds at every instruction, from the loader's first to exit().
 */
#include <fcntl.h>

#include "collect/local_host.h"
#include "lib/harness.h"

#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "record/user_stack.h"
#include "source/perf/synthesize.h"
#include "stacks/built.h"
#include "unwind/x86_decode.h"

#define COPY_SIZE (64U << 10)

struct call {
	uint64_t address, slot;
};

struct stepper {
	pid_t pid;
	int memory, sink;
	struct tb7_writer *writer;
	struct machine tasks;
	struct resolver resolver;
	struct unwinder unwinder;
	struct sep_user_stack *copy;
	uint64_t first_sp;
	bool jumps;

	ARRAY(struct call) calls;
	unsigned long steps, cut, wrong;
};

static void take_record(void *data, unsigned int cpu __attribute__((unused)),
			const struct sep_record *record)
{
	struct stepper *stepper = data;

	if (record->type == SEP_RECORD_MAP)
		machine_map(&stepper->tasks, (const struct sep_map *)record, UINT64_MAX);
	else if (record->type == SEP_RECORD_NAME)
		machine_change(&stepper->tasks, (const struct sep_task *)record);
}

static uint64_t peek(const struct stepper *stepper, uint64_t address)
{
	uint64_t value = 0;

	return pread(stepper->memory, &value, stepper->copy->flags ? 4 : 8, (off_t)address) > 0 ?
	       value : 0;
}

static void take_copy(struct stepper *stepper)
{
	struct sep_user_stack *copy = stepper->copy;
	struct user_regs_struct r;
	struct iovec ours = { copy->data, COPY_SIZE }, theirs = { .iov_len = COPY_SIZE };

	ptrace(PTRACE_GETREGS, stepper->pid, NULL, &r);
	*copy = (struct sep_user_stack){
		.regs = { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10,
			  r.r11, r.r12, r.r13, r.r14, r.r15, r.rip },
		.flags = r.cs == 0x23 ? SEP_STACK_32BIT : 0,
	};
	theirs.iov_base = (void *)r.rsp;	/* NOLINT(performance-no-int-to-ptr) */
	copy->size = (uint32_t)process_vm_readv(stepper->pid, &ours, 1, &theirs, 1, 0) & ~7U;
}

static void check(struct stepper *stepper)
{
	struct sep_record who = { .pid = (uint32_t)stepper->pid, .tid = (uint32_t)stepper->pid };
	struct process *process = machine_sampled(&stepper->tasks, &who)->process;
	bool whole = unwind_copy(&stepper->unwinder, process, stepper->copy, SEP_MAX_FRAMES);
	const struct user_frame *entries = stepper->unwinder.entries.items;
	size_t count = stepper->unwinder.entries.count, depth = stepper->calls.count;
	bool right = whole ? count == depth + 1 : count <= depth + 1;
	const struct mapping *mapping = maps_find(&process->maps, entries[0].address);

	for (size_t i = 1; right && i < count; i++)
		right = entries[i].address + !entries[i].exact ==
			stepper->calls.items[depth - i].address;
	stepper->steps++;
	stepper->cut += !whole;
	stepper->wrong += !right;
	if (mapping && (right ? !whole && !stepper->jumps && stepper->cut <= 20 :
				stepper->wrong <= 20))
		printf("# %s at %s+%#lx: %zu of %zu frames\n", right ? "cut" : "WRONG",
		       mapping->dso->identity.path, entries[0].address - mapping->bias, count,
		       depth + 1);
}

static ZydisInstructionCategory next_instruction(const struct stepper *stepper)
{
	const GElf_Phdr everything = { .p_filesz = INT64_MAX };
	struct x86_code code = { .fd = stepper->memory, .segment = &everything,
				 .word = stepper->copy->flags ? 4 : 8 };
	struct x86_instruction instruction;

	if (!x86_decode(&code, stepper->copy->regs[SEP_REG_IP], &instruction))
		return ZYDIS_CATEGORY_INVALID;
	return instruction.head.meta.category;
}

/* An exception or a longjmp() leaves several calls at once, and comes to no return address. */
static void leave_calls(struct stepper *stepper)
{
	while (stepper->calls.count && stepper->calls.items[stepper->calls.count - 1].slot <
				       stepper->copy->regs[SEP_REG_SP])
		stepper->calls.count--;
}

/* False once the program has gone. */
static bool advance(struct stepper *stepper)
{
	ZydisInstructionCategory category = next_instruction(stepper);
	const __u64 *regs = stepper->copy->regs;
	long number = 0;
	int status;

	do {
		if (number) {
			take_copy(stepper);
			*array_push(&stepper->calls) =
				(struct call){ regs[SEP_REG_IP], regs[SEP_REG_SP] - 1 };
			category = ZYDIS_CATEGORY_CALL;
		}
		ptrace(PTRACE_SINGLESTEP, stepper->pid, NULL, number);
		if (waitpid(stepper->pid, &status, 0) < 0 || !WIFSTOPPED(status))
			return false;
		number = WSTOPSIG(status);
	} while (number == SIGUSR1);
	take_copy(stepper);

	if (category == ZYDIS_CATEGORY_CALL)
		*array_push(&stepper->calls) =
			(struct call){ peek(stepper, regs[SEP_REG_SP]), regs[SEP_REG_SP] };
	else if (stepper->jumps &&
		 (category == ZYDIS_CATEGORY_RET || category == ZYDIS_CATEGORY_UNCOND_BR))
		leave_calls(stepper);
	else if (stepper->calls.count &&
		 stepper->calls.items[stepper->calls.count - 1].address == regs[SEP_REG_IP] &&
		 stepper->calls.items[stepper->calls.count - 1].slot < regs[SEP_REG_SP])
		stepper->calls.count--;
	/* musl's loader jumps to the program from within its own calls. */
	if (category == ZYDIS_CATEGORY_UNCOND_BR && regs[SEP_REG_SP] == stepper->first_sp)
		stepper->calls.count = 0;
	if (category == ZYDIS_CATEGORY_SYSCALL)
		synthesize_process(stepper->pid, true, take_record, stepper);
	return true;
}

/* The program traps in main() once it has warmed up, which takes millions of instructions. */
static void skip_to_trap(struct stepper *stepper)
{
	struct sep_record who = { .pid = (uint32_t)stepper->pid, .tid = (uint32_t)stepper->pid };

	ptrace(PTRACE_CONT, stepper->pid, NULL, NULL);
	waitpid(stepper->pid, NULL, 0);
	synthesize_process(stepper->pid, true, take_record, stepper);
	take_copy(stepper);
	unwind_copy(&stepper->unwinder, machine_sampled(&stepper->tasks, &who)->process,
		    stepper->copy, SEP_MAX_FRAMES);
	for (size_t i = stepper->unwinder.entries.count; i-- > 1;)
		*array_push(&stepper->calls) =
			(struct call){ stepper->unwinder.entries.items[i].address + 1, UINT64_MAX };
}

static void step_through(struct stepper *stepper, const char *name, char **argv)
{
	char path[32];

	stepper->pid = fork();
	if (!stepper->pid) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execve(built(name), argv, (char *[]){ NULL });
		_exit(1);
	}
	waitpid(stepper->pid, NULL, 0);
	ptrace(PTRACE_SETOPTIONS, stepper->pid, NULL, PTRACE_O_EXITKILL);
	snprintf(path, sizeof(path), "/proc/%d/mem", stepper->pid);
	stepper->memory = open(path, O_RDONLY | O_CLOEXEC);
	synthesize_process(stepper->pid, true, take_record, stepper);
	take_copy(stepper);
	stepper->first_sp = stepper->copy->regs[SEP_REG_SP];
	if (stepper->jumps)
		skip_to_trap(stepper);
	do
		check(stepper);
	while (advance(stepper));
	close(stepper->memory);
	printf("# %s: %lu steps, %lu cut\n", name, stepper->steps, stepper->cut);
}

FIXTURE(steps) {
	struct stepper s;
};

FIXTURE_VARIANT(steps) {
	const char *program;
	bool jumps;
	unsigned long most_cut;
	bool infers_blocks;
};

FIXTURE_VARIANT_ADD(steps, lazily_bound) { "unframed", false, 0, false };
FIXTURE_VARIANT_ADD(steps, stubs_without_rules) { "unframed-lld", false, 0, false };
FIXTURE_VARIANT_ADD(steps, without_an_index) { "unframed-static", false, 0, false };
FIXTURE_VARIANT_ADD(steps, compressed_debug_frame) { "unframed-debug-frame", false, 0, false };
FIXTURE_VARIANT_ADD(steps, of_32_bits) { "unframed32", false, 0, false };
FIXTURE_VARIANT_ADD(steps, exceptions_and_jumps) { "thrower", true, 0, false };
FIXTURE_VARIANT_ADD(steps, checked_jumps) { "thrower-static", true, 0, false };
FIXTURE_VARIANT_ADD(steps, exceptions_by_llvm) { "thrower-llvm", true, 0, false };
/* A few instructions of its vfork(), its _Exit() and its jump to the program have no rule. */
FIXTURE_VARIANT_ADD(steps, musl) { "unframed-musl", false, 10, false };
FIXTURE_VARIANT_ADD(steps, static_musl) { "unframed-musl-static", false, 10, false };
FIXTURE_VARIANT_ADD(steps, musl_by_blocks) { "unframed-musl", false, 10, true };
FIXTURE_VARIANT_ADD(steps, stubs_by_blocks) { "unframed-lld", false, 0, true };

FIXTURE_SETUP(steps)
{
	struct stepper *stepper = &self->s;

	stepper->sink = open("/dev/null", O_WRONLY | O_CLOEXEC);
	stepper->writer = tb7_writer_new(stepper->sink);
	stepper->copy = xmalloc(sizeof(*stepper->copy) + COPY_SIZE);
	machine_init(&stepper->tasks, stepper->writer, &local_host);
	resolver_init(&stepper->resolver, &stepper->tasks, NULL);
	unwinder_init(&stepper->unwinder, &stepper->resolver);
	if (variant->infers_blocks)
		unwind_cache_infer_blocks(&stepper->unwinder.rules);
}

FIXTURE_TEARDOWN(steps)
{
	unwinder_free(&self->s.unwinder);
	resolver_free(&self->s.resolver);
	machine_free(&self->s.tasks);
	tb7_writer_free(self->s.writer);
	free(self->s.copy);
	free(self->s.calls.items);
	close(self->s.sink);
}

TEST_F(steps, never_astray)
{
	self->s.jumps = variant->jumps;
	step_through(&self->s, variant->program,
		     (char *[]){ "", "2", "calls", "signalled", "vdso", "forked", "assembly",
				 "formatted", "misdescribed", NULL });
	EXPECT_GT(self->s.steps, 5000);
	EXPECT_EQ(self->s.wrong, 0);
	EXPECT_LE(self->s.cut, variant->jumps ? self->s.steps / 16 : variant->most_cut);
}

TEST_HARNESS_MAIN
