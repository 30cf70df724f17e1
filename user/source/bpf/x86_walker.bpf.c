// SPDX-License-Identifier: GPL-2.0
/*
 * The walker as a BPF program. It runs just before perf writes a sample, and puts that sample's
 * user stack in the same buffer. It has one entry for tracepoints, and one for other events.
 *
 * The verifier checks a function that is not static once, whoever calls it, and does not follow
 * values through a map. Both keep loading quick. It also requires those functions to check their
 * pointers for NULL.
 */

/* On a compile, this many save 6% of the program's time over the usual number. */
#define SEP_CACHED_RULES 16384

#include "source/bpf/dropped.h"
#include "source/bpf/followed.h"
#include "source/bpf/peek.h"
#include "source/bpf/ranges.h"

#define WINDOW_SIZE	2048UL
#define NR_WINDOWS	2
/* A forged stack can be in slow device memory, and have each frame in another window. */
#define MOST_WINDOWS	128
#define STEPS_A_CALL	8
#define LARGEST_STACK	(64UL << 20)
#define RECORD_ROOM	(64UL << 10)

#define USER_CS		0x33
#define XEN_USER_CS	0xe033

struct sep_walk_env {
	struct sep_walk walk;
	__u64 epoch;
	__u32 step;			/* an enum sep_step */
	__u32 nr_windows;		/* that this walk has read */
	/*
	 * Linux runs one such program at a time on a CPU, even in an NMI. But newer kernels let
	 * one for a system call be interrupted or preempted, and another sample meanwhile has no
	 * user stack.
	 */
	__u64 busy;
	bool has_news;			/* of a runtime: the collector is to be woken */
	__u64 window_starts[NR_WINDOWS];
	__u64 word;
	struct pt_regs regs;
	struct {
		__u64 from, end;	/* in the task's memory */
		__u64 to, used;		/* offsets in @record */
		__u64 height;		/* from the stack pointer to the top */
	} copy;
	struct last_sample last_samples[NR_LAST_SAMPLES];
	struct range_cache ranges;
	__u8 windows[NR_WINDOWS][WINDOW_SIZE] __attribute__((aligned(64)));
	/* The verifier knows that an offset is below RECORD_ROOM, and a size at most a page. */
	union {
		struct walk_record record;
		__u8 bytes[RECORD_ROOM + PAGE_SIZE];
	};
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct sep_rule_table));
	__uint(max_entries, 1);
} sep_rules SEC(".maps");

/* These three are by CPU. A per-CPU map's values cannot be so large. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct sep_walk_env));
} sep_walks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct sep_rule_cache));
} sep_caches SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct sep_script_env));
} sep_peeks SEC(".maps");

/* By CPU and enum walk_output. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} sep_outputs SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
	__uint(max_entries, 1);
} sep_cgroup SEC(".maps");

/* Writing to it wakes the collector. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, PAGE_SIZE);
} sep_wakeups SEC(".maps");

#define this_cpu(map) bpf_map_lookup_elem(&(map), &(__u32){ bpf_get_smp_processor_id() })

/* Without rules their two maps do not exist, and the verifier must see that they are not used. */
static __always_inline struct sep_rule_table *rule_table(void)
{
	if (settings.mode != SEP_MODE_RULES)
		return NULL;
	return bpf_map_lookup_elem(&sep_rules, &(__u32){ 0 });
}

static __always_inline struct sep_rule_cache *rule_cache(void)
{
	return settings.mode == SEP_MODE_RULES ? this_cpu(sep_caches) : NULL;
}

/* The word at @address, in the window that would hold it. */
static __always_inline __u64 window_word(const struct sep_walk_env *env, __u64 address)
{
	return ((const __u64 *)env->windows)[address % sizeof(env->windows) / sizeof(__u64)];
}

/* Sets @env->word. A helper call costs as much as copying many words, so it reads a window. */
__noinline int read_word(struct sep_walk_env *env, __u64 address)
{
	__u64 start = address & -WINDOW_SIZE, index = address / WINDOW_SIZE % NR_WINDOWS;

	if (!env)
		return false;
	if (address % sizeof(__u64) || env->nr_windows++ >= MOST_WINDOWS)
		return !bpf_probe_read_user(&env->word, sizeof(env->word), (void *)address);
	env->window_starts[index] = -1;
	if (bpf_probe_read_user(env->windows[index], WINDOW_SIZE, (void *)start))
		return false;
	env->window_starts[index] = start;
	env->word = window_word(env, address);
	return true;
}

static __always_inline bool sep_walk_read(struct sep_walk_env *env, __u64 address, __u64 *value)
{
	/* The low bits are kept, so that a word that is not aligned is in no window. */
	__u64 start = address & ~(WINDOW_SIZE - sizeof(__u64));

	if (env->window_starts[address / WINDOW_SIZE % NR_WINDOWS] == start) {
		*value = window_word(env, address);
		return true;
	}
	if (!read_word(env, address))
		return false;
	*value = env->word;
	return true;
}

static __always_inline bool sep_walk_find_range(struct sep_walk_env *env, __u64 address,
						struct sep_code_range *range)
{
	return ranges_find(&env->ranges, address, range);
}

__noinline __u64 find_rule(__u64 epoch, __u64 code, __u32 arrival)
{
	const struct sep_rule_table *table = rule_table();
	__u64 rule;

	if (!table)
		return 0;
	rule = sep_rules_find(table, code, arrival);
	return sep_rules_load(table->epoch) == epoch ? rule : 0;
}

static __always_inline __u64 sep_walk_find_rule(struct sep_walk_env *env, __u64 code,
						__u32 arrival)
{
	return find_rule(env->epoch, code, arrival);
}

struct stepping {
	struct sep_walk_env *env;
	struct sep_rule_cache *cache;
};

/* Several for each call, since a return can cost more than a step. */
static long take_steps(__u32 index, struct stepping *context)
{
	struct sep_walk_env *env = context->env;

	(void)index;
#pragma nounroll
	for (int i = 0; i < STEPS_A_CALL; i++) {
		__u64 *frame = &env->record.words[env->record.nr_frames++ % SEP_MAX_FRAMES];

		env->step = sep_walk_step(&env->walk, env, context->cache, frame);
		if (env->step != SEP_STEP_MORE)
			return 1;
	}
	return 0;
}

static __always_inline void begin_rules(struct sep_walk_env *env,
					const struct sep_rule_table *table)
{
	env->epoch = sep_rules_load(table->epoch);
	env->nr_windows = 0;
	for (int i = 0; i < NR_WINDOWS; i++)
		env->window_starts[i] = -1;
	ranges_begin(&env->ranges, bpf_get_current_task_btf(), table->seed);
}

/* Adds the frames to the record, and sets @env->step. The frame of a miss is left to the copy. */
__noinline int walk_stack(struct sep_walk_env *env)
{
	const struct sep_rule_table *table = rule_table();
	struct stepping context = { env, rule_cache() };

	if (!env || !table || !context.cache)
		return 0;
	begin_rules(env, table);
	sep_walk_begin(&env->walk, env->epoch, env->regs.rip, env->regs.rsp, env->regs.rbp);
	bpf_loop(SEP_MAX_FRAMES / STEPS_A_CALL, take_steps, &context, 0);
	env->record.nr_frames -= env->step == SEP_STEP_MISS;
	return 0;
}

/* The main thread's stack ends at the program's arguments, and a pthread's at its TLS block. */
static __always_inline __u64 stack_top(__u64 sp)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	__u64 arguments = task->mm->start_stack + 2 * sizeof(__u64), tls = task->thread.fsbase;
	__u64 top = tls > sp ? tls : -1ULL;

	return arguments > sp && arguments < top ? arguments : top;
}

/* A read that fails leaves zeroes. */
static long copy_page(__u32 index, struct sep_walk_env **context)
{
	struct sep_walk_env *env = *context;
	__u64 from = env->copy.from, size = PAGE_SIZE - from % PAGE_SIZE;
	long failed;

	(void)index;
	if (size > env->copy.end - from)
		size = env->copy.end - from;
	barrier_var(size);
	if (!size || size > PAGE_SIZE)
		return 1;
	failed = bpf_probe_read_user(&env->bytes[env->copy.to % RECORD_ROOM], size, (void *)from);
	env->copy.from += size;
	env->copy.to += size;
	if (!failed)
		env->copy.used = env->copy.to;
	return failed && env->copy.height > LARGEST_STACK;
}

/*
 * Copies the used part of the stack from @sp to offset @at of the record, and returns its size. A
 * large buffer on the stack can leave pages untouched, which cannot be read here. They are copied
 * as zeroes, unless the top is too far away for this to be the thread's own stack.
 */
__noinline __u32 copy_used_part(struct sep_walk_env *env, __u64 sp, __u32 at, __u32 max_size)
{
	__u64 size = stack_top(sp) - sp;
	struct sep_walk_env *context;

	if (!env)
		return 0;
	env->copy.from = sp;
	env->copy.end = sp + (size < max_size ? size : max_size);
	env->copy.to = at;
	env->copy.used = at;
	env->copy.height = size;
	context = env;
	bpf_loop(RECORD_ROOM / PAGE_SIZE + 1, copy_page, &context, 0);
	return (env->copy.used - at) & -sizeof(__u64);
}

static __always_inline void set_registers(__u64 *to, const struct pt_regs *regs)
{
	to[SEP_REG_AX] = regs->rax;
	to[SEP_REG_DX] = regs->rdx;
	to[SEP_REG_CX] = regs->rcx;
	to[SEP_REG_BX] = regs->rbx;
	to[SEP_REG_SI] = regs->rsi;
	to[SEP_REG_DI] = regs->rdi;
	to[SEP_REG_BP] = regs->rbp;
	to[SEP_REG_SP] = regs->rsp;
	to[SEP_REG_R8] = regs->r8;
	to[SEP_REG_R8 + 1] = regs->r9;
	to[SEP_REG_R8 + 2] = regs->r10;
	to[SEP_REG_R8 + 3] = regs->r11;
	to[SEP_REG_R8 + 4] = regs->r12;
	to[SEP_REG_R8 + 5] = regs->r13;
	to[SEP_REG_R8 + 6] = regs->r14;
	to[SEP_REG_R8 + 7] = regs->r15;
	to[SEP_REG_IP] = regs->rip;
}

/* Adds a struct sep_user_stack for @env->regs at offset @at, and returns its end. */
__noinline __u32 add_copy(struct sep_walk_env *env, __u32 at, __u32 flags, __u32 max_size)
{
	struct sep_user_stack *copy;

	if (!env)
		return 0;
	copy = (void *)&env->bytes[at % RECORD_ROOM];
	at += sizeof(*copy);
	if (max_size > WALK_MAX_RECORD - at)
		max_size = WALK_MAX_RECORD - at;
	set_registers(copy->regs, &env->regs);
	copy->flags = flags;
	copy->size = copy_used_part(env, env->regs.rsp, at, max_size);
	env->record.flags |= SEP_SAMPLE_STACK;
	return at + copy->size;
}

static __always_inline void wake_collector(__u64 *wanted)
{
	if (sep_rules_load(*wanted) &&
	    !bpf_ringbuf_output(&sep_wakeups, &(__u64){ 0 }, sizeof(__u64), BPF_RB_FORCE_WAKEUP))
		*wanted = 0;
}

/* Ends a record whose walk has missed, and returns its size. Its frames begin at offset @at. */
__noinline __u32 add_miss(struct sep_walk_env *env, __u32 at, __u32 max_size)
{
	__u32 flags = 0;

	if (!env)
		return 0;
	if (sep_walk_keeps_frames(&env->walk, env->regs.rsp, max_size)) {
		env->regs = (struct pt_regs){
			.rip = env->walk.ip, .rsp = env->walk.sp, .rbp = env->walk.bp
		};
		flags = sep_walk_copy_flags(&env->walk);
		at += env->record.nr_frames * sizeof(__u64);
	} else {
		env->record.flags &= ~SEP_SAMPLE_WALKED;
		env->record.nr_frames = 0;
	}
	if (sep_walk_miss(&env->walk, (void *)&env->bytes[at % RECORD_ROOM])) {
		env->record.flags |= SEP_SAMPLE_MISS;
		at += sizeof(struct sep_miss);
	}
	return add_copy(env, at, flags, max_size);
}

/* Once the event's buffer is half full, copies shrink with its room, so that samples still fit. */
static __always_inline __u32 most_to_copy(const struct perf_event *event)
{
	const struct perf_event *owner = BPF_CORE_READ(event, parent) ?: event;
	const struct perf_event_mmap_page *page = BPF_CORE_READ(owner, rb, user_page);
	struct {
		__u64 head, tail, offset, size;
	} data;
	__u64 room, most;

	if (bpf_probe_read_kernel(&data, sizeof(data), &page->data_head))
		return settings.stack_size;
	room = data.size - (data.head - data.tail);
	if (room >= data.size / 2)
		most = data.size / 4;
	else
		most = room > data.size / 4 ? (room - data.size / 4) / 32 : 0;
	return most < settings.stack_size ? most : settings.stack_size;
}

static __always_inline bool is_user(const struct pt_regs *regs)
{
	return regs->cs & 3;
}

/* False if the task has none, or if it is in the kernel and @wants_saved is false. */
static __always_inline bool find_user_registers(struct pt_regs *regs, struct task_struct *task,
						const struct pt_regs *interrupted, bool wants_saved)
{
	const void *saved;
	__u64 sp;

	if (!task->mm || task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER) ||
	    bpf_probe_read_kernel(regs, sizeof(*regs), interrupted))
		return false;
	if (is_user(regs) || !wants_saved)
		return is_user(regs);
	saved = (void *)bpf_task_pt_regs(task);
	sp = regs->rsp;
	/* An NMI can come while they are being saved or restored. */
	if (sp > (__u64)saved + offsetof(struct pt_regs, r11) && sp <= (__u64)saved + sizeof(*regs))
		return false;
	return !bpf_probe_read_kernel(regs, sizeof(*regs), saved) && is_user(regs);
}

static __always_inline bool has_events(const struct task_struct *task)
{
	return !bpf_core_field_exists(task->perf_event_ctxp) || task->perf_event_ctxp;
}

static __always_inline bool is_64bit(const struct pt_regs *regs)
{
	return (__u16)regs->cs == USER_CS || (__u16)regs->cs == XEN_USER_CS;
}

/* Returns the size of the record. */
static __always_inline __u32 add_stack(struct sep_walk_env *env, const struct perf_event *event)
{
	if (!is_64bit(&env->regs))
		return add_copy(env, sizeof(env->record), SEP_STACK_32BIT, most_to_copy(event));
	env->record.flags = SEP_SAMPLE_WALKED;
	walk_stack(env);
	if (env->step == SEP_STEP_MISS)
		return add_miss(env, sizeof(env->record), most_to_copy(event));
	if (env->step == SEP_STEP_MORE)
		env->record.flags |= SEP_SAMPLE_CUT;
	return sizeof(env->record) + env->record.nr_frames * sizeof(__u64);
}

__noinline int step_by_rule(struct sep_walk *walk, __u64 *frame)
{
	struct sep_rule_cache *cache = rule_cache();
	struct sep_walk_env *env = this_cpu(sep_walks);

	if (!walk || !frame || !cache || !env)
		return SEP_STEP_MISS;
	return sep_walk_step(walk, env, cache, frame);
}

static __always_inline enum sep_step sep_script_by_rule(struct sep_script_env *env,
							struct sep_script_walk *walk, __u64 *frame)
{
	(void)env;
	return settings.mode == SEP_MODE_RULES ? step_by_rule(&walk->at, frame) : SEP_STEP_MISS;
}

static __always_inline struct sep_scripts *scripts_part(struct sep_walk_env *env)
{
	return (void *)env->record.words;
}

static __always_inline void sep_script_store(struct sep_script_env *peeks,
					     const struct sep_script_walk *walk)
{
	struct sep_walk_env *env = this_cpu(sep_walks);

	(void)peeks;
	if (env)
		scripts_part(env)->frames[walk->count % SEP_MAX_FRAMES] = walk->frame;
}

struct script_stepping {
	struct sep_script_env *env;
	const struct sep_script_program *program;
};

static long take_script_step(__u32 index, struct script_stepping *context)
{
	struct sep_script_env *env = context->env;

	(void)index;
	env->nr_sure = env->walk.count;
	return !sep_script_step(&env->walk, env, context->program) || !env->lines_left;
}

/* Adds the stack of a program that has a runtime, and returns the size of the record; or 0. */
static __always_inline __u32 add_scripts(struct sep_walk_env *env,
					 const struct sep_script_program *program, __u32 mode)
{
	struct script_stepping context = { this_cpu(sep_peeks), program };
	const struct task_struct *task = bpf_get_current_task_btf();
	const struct sep_rule_table *table = rule_table();
	struct sep_script_walk *walk;

	if (!context.env)
		return 0;
	walk = &context.env->walk;
	if (table)
		begin_rules(env, table);
	sep_walk_begin(&walk->at, env->epoch, env->regs.rip, env->regs.rsp, env->regs.rbp);
	set_registers(walk->regs, &env->regs);
	walk->tls = task->thread.fsbase;
	sep_script_begin(walk, mode, settings.max_script_frames, task->mm->context.ctx_id);
	context.env->filled = 0;
	context.env->time = 0;
	context.env->spent = 0;
	context.env->lines_left = MOST_LINES;
	bpf_loop(SEP_SCRIPT_STEPS, take_script_step, &context, 0);
	if (!context.env->lines_left)
		sep_script_give_up(walk, context.env->nr_sure);
	if (!walk->count)
		return 0;
	env->record.flags = SEP_SAMPLE_SCRIPTS;
	env->has_news = walk->has_news;
	if (walk->has_missed) {
		env->record.flags |= SEP_SAMPLE_WALKED;
		env->walk = walk->missed;
	}
	return sizeof(env->record) + sep_script_finish(walk, program, scripts_part(env));
}

/* Returns the size of the record. */
static __always_inline __u32 add_user_part(struct sep_walk_env *env, const struct perf_event *event,
					   const struct sep_script_program *program, __u32 mode)
{
	__u32 size = 0;

	if (program && is_64bit(&env->regs))
		size = add_scripts(env, program, mode);
	if (settings.mode != SEP_MODE_RULES || mode != SEP_MODE_RULES)
		return size ?: sizeof(env->record);
	if (!size)
		return add_stack(env, event);
	return env->record.flags & SEP_SAMPLE_WALKED ? add_miss(env, size, most_to_copy(event)) :
						       size;
}

static __always_inline __u32 mode_of(const struct perf_event *event)
{
	if (settings.has_leaves && !(READ_FIELD(event, attr.sample_type) & PERF_SAMPLE_CALLCHAIN))
		return SEP_MODE_LEAF;
	return settings.mode;
}

static __always_inline void write_record(void *context, struct sep_walk_env *env, __u32 output,
					 __u64 size)
{
	struct walk_scripts *scripts = shared_scripts();
	struct sep_rule_table *table = rule_table();
	bool failed;

	size -= sizeof(env->record.size);
	barrier_var(size);
	if (!scripts || size >= WALK_MAX_RECORD)
		return;
	/* It fails if the buffer is full, or if hotplug has ended the event that it writes to. */
	failed = bpf_perf_event_output(context, &sep_outputs, output, &env->record.flags, size);
	if (failed)
		scripts->nr_failures++;
	if (table && (failed || env->record.flags & SEP_SAMPLE_MISS))
		wake_collector(&table->wake);
	else if (failed)
		env->has_news = true;
}

/* @env->record has been begun. @event is any that writes to the same buffer as @output. */
static __always_inline void walk_and_write(void *context, struct sep_walk_env *env,
					   const struct perf_event *event,
					   const struct pt_regs *regs, __u32 mode, __u32 output)
{
	const struct sep_script_program *program = find_program();
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 size = sizeof(env->record);
	struct walk_scripts *scripts;

	env->has_news = false;
	if ((program || mode == SEP_MODE_RULES) &&
	    find_user_registers(&env->regs, task, regs, mode != SEP_MODE_LEAF))
		size = add_user_part(env, event, program, mode);
	if (env->record.flags || env->record.nr_dropped || (mode == SEP_MODE_RULES && task->pid))
		write_record(context, env, output, size);
	scripts = env->has_news ? shared_scripts() : NULL;
	if (scripts)
		wake_collector(&scripts->table.wake);
}

static __always_inline bool is_outside_cgroup(void)
{
	return settings.has_cgroup && !bpf_current_task_under_cgroup(&sep_cgroup, 0);
}

/* Both programs always return 1, which has perf write the sample. */
SEC("perf_event")
int sep_walk(struct bpf_perf_event_data *context)
{
	const struct bpf_perf_event_data_kern *sample = (const void *)context;
	const struct perf_event *event = READ_FIELD(sample, event);
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 cpu = bpf_get_smp_processor_id(), output = WALK_OUTPUT_SAMPLES;
	struct sep_walk_env *env = bpf_map_lookup_elem(&sep_walks, &cpu);

	if (!env || env->busy)
		return 1;
	if (settings.has_target && !READ_FIELD(event, hw.target))
		output = WALK_OUTPUT_MIXED;
	/* The collector would drop these samples, and so never learn from their misses. */
	if ((output == WALK_OUTPUT_MIXED && !has_events(task)) || is_outside_cgroup() ||
	    (READ_FIELD(event, attr.config2) == WALK_SKIP_OWNER &&
	     READ_FIELD(event, owner) == task))
		return 1;
	env->record = (struct walk_record){
		.nr_dropped = count_dropped(env->last_samples, task, event,
					    output == WALK_OUTPUT_MIXED || settings.has_cgroup),
	};
	walk_and_write(context, env, event, READ_FIELD(sample, regs), mode_of(event),
		       cpu * NR_WALK_OUTPUTS + output);
	return 1;
}

/* NULL for a CPU that is not sampled. No helper looks into this kind of map. */
static __always_inline const struct perf_event *output_event(__u32 output)
{
	const struct bpf_event_entry *entry;
	void *map = &sep_outputs;
	__u64 address;

	/* The verifier allows no arithmetic on a map's address, but does on a copy of it. */
	bpf_probe_read_kernel(&address, sizeof(address), &map);
	address += bpf_core_field_offset(struct bpf_array, ptrs) + output * sizeof(void *);
	bpf_probe_read_kernel(&entry, sizeof(void *), (void *)address);
	return entry ? BPF_CORE_READ(entry, event) : NULL;
}

SEC("tracepoint")
int sep_trace(void *context)
{
	__u32 output = bpf_get_smp_processor_id() * NR_WALK_OUTPUTS + WALK_OUTPUT_SAMPLES;
	struct task_struct *task = bpf_get_current_task_btf(), *collector;
	const struct perf_event_context *events = events_of(task);
	const struct walk_scripts *scripts = shared_scripts();
	const struct perf_event *event;
	struct sep_walk_env *env;

	if (!scripts || !scripts->is_tracing || (settings.has_target && !events))
		return 1;
	env = this_cpu(sep_walks);
	event = output_event(output);
	if (!env || !event || is_outside_cgroup())
		return 1;
	collector = BPF_CORE_READ(event, owner);
	if (task == collector || (settings.has_target && !is_followed(events, collector)))
		return 1;
	if (__sync_lock_test_and_set(&env->busy, 1))
		return 1;
	barrier();
	env->record = (struct walk_record){ .is_traced = true };
	walk_and_write(context, env, event, (void *)bpf_task_pt_regs(task), settings.mode, output);
	barrier();
	env->busy = 0;
	return 1;
}

char sep_license[] SEC("license") = "GPL";
