/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The interface of /dev/sepdrv: ioctls, rings and records.
 *
 * Every ioctl number carries the size of its argument. A structure only grows
 * at its end: the driver reads what a shorter one lacks as zero, and refuses a
 * longer one (E2BIG) unless the part that it does not know is zero. Reserved
 * fields and unknown flags must be zero. Pointers travel as __u64, so 32-bit
 * and 64-bit programs use the same layouts.
 */
#ifndef _UAPI_SEPDRV_H
#define _UAPI_SEPDRV_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define SEP_DEVICE_PATH		"/dev/sepdrv"
#define SEP_ABI_VERSION		3

#define SEP_MAX_EVENTS		32		/* one can be a clock, and one a switch */
#define SEP_MAX_FRAMES		1024		/* kernel and user frames together */
#define SEP_MAX_STACK_SIZE	(512U << 10)
#define SEP_MAX_BRANCHES	32
#define SEP_MAX_COLLECTIONS	256
#define SEP_MAX_PIDS		4096
#define SEP_MIN_RING_SIZE	(16U << 10)
#define SEP_MAX_RING_SIZE	(64U << 20)
#define SEP_MAX_BUFFER_SIZE	(256U << 20)
#define SEP_MIN_PERIOD		200		/* events */
#define SEP_MIN_CLOCK_PERIOD	10000		/* nanoseconds */
#define SEP_MAX_PERIOD		(1ULL << 44)
#define SEP_COMM_LEN		16
#define SEP_LABEL_LEN		128

enum sep_engine {
	SEP_ENGINE_DIRECT	= 1,	/* the core PMU, programmed by this driver */
	SEP_ENGINE_SHARED	= 2,	/* the kernel's perf counters */
	SEP_ENGINE_TIMER	= 3,	/* clock events alone */
};

/* Why an engine was refused, with the errno that goes with it. */
enum sep_reason {
	SEP_REASON_NONE		= 0,
	SEP_REASON_NO_PMU	= 1,	/* ENODEV: the CPU or hypervisor offers none */
	SEP_REASON_UNKNOWN_PMU	= 2,	/* ENODEV: not a CPU that direct knows */
	SEP_REASON_FAULT	= 3,	/* ENODEV: register @reg faults on @cpu */
	SEP_REASON_DEAD		= 4,	/* ENODEV: the counters do not count */
	SEP_REASON_MUTE		= 5,	/* ENODEV: the counters do not interrupt */
	SEP_REASON_UNGUARDED	= 6,	/* ENODEV: reserving the counters does not bar perf */
	SEP_REASON_COLLECTION	= 7,	/* EBUSY: another collection has the counters */
	SEP_REASON_KERNEL	= 8,	/* EBUSY: perf or another module has them */
	SEP_REASON_ENABLED	= 9,	/* EBUSY: @reg on @cpu holds @value, unreserved */
	SEP_REASON_EVENT	= 10,	/* EOPNOTSUPP: this engine cannot count @event */
	SEP_REASON_COUNTERS	= 11,	/* ENOSPC: no counter can take @event */
	SEP_REASON_PERIOD	= 12,	/* ERANGE: the period of @event is above @value */
	SEP_REASON_LOCKDOWN	= 13,	/* EPERM: the kernel is locked down */
	SEP_REASON_TOO_MANY	= 14,	/* EBUSY: SEP_MAX_COLLECTIONS exist already */
	SEP_REASON_MEDIATED	= 15,	/* EBUSY: KVM hands the whole PMU to its guests */
};

struct sep_refusal {
	__u32 reason;
	__u32 event;
	__u32 cpu;
	__u32 reg;
	__u64 value;
};

#define SEP_FEATURE_TASKS	(1ULL << 0)	/* fork, exec, name and exit records */
#define SEP_FEATURE_MAPS	(1ULL << 1)	/* a record for each new mapping */
#define SEP_FEATURE_SHARED	(1ULL << 2)	/* SEP_ENGINE_SHARED */
#define SEP_FEATURE_SYMBOLS	(1ULL << 3)	/* SEP_IOC_SYMBOL */
#define SEP_FEATURE_CGROUPS	(1ULL << 4)	/* tasks' records have their cgroup */
#define SEP_FEATURE_TARGETS	(1ULL << 5)	/* a collection can have a target */
#define SEP_FEATURE_SCRIPTS	(1ULL << 6)	/* SEP_RESERVE_SCRIPTS */

/* SEP_IOC_INFO. The first 48 bytes are the same in every version of the ABI. */
struct sep_info {
	__u32 abi;		/* the newest that this driver speaks */
	__u32 abi_oldest;	/* the oldest */
	char version[32];
	__u64 features;
	__u32 nr_cpu_ids;
	__u32 tsc_khz;
	__u32 pmu_version;	/* Intel's perfmon version; for AMD 1, or 2 with PerfMonV2 */
	__u32 nr_general;	/* 0 without a PMU, but AMD's legacy 4 are assumed */
	__u32 nr_fixed;
	__u32 counter_bits;
};

enum sep_event_kind {
	SEP_EVENT_CLOCK		= 1,	/* the period is in nanoseconds; config is 0 */
	SEP_EVENT_GENERIC	= 2,	/* config is an enum sep_generic_event */
	SEP_EVENT_RAW		= 3,	/* an event select's event, umask, edge, inv and cmask */
	SEP_EVENT_SWITCH	= 4,	/* each task that leaves a CPU; config is 0, the period 1 */
};

/* Numbered like PERF_COUNT_HW_*. */
enum sep_generic_event {
	SEP_GENERIC_CYCLES		= 0,
	SEP_GENERIC_INSTRUCTIONS	= 1,
	SEP_GENERIC_CACHE_REFERENCES	= 2,
	SEP_GENERIC_CACHE_MISSES	= 3,
	SEP_GENERIC_BRANCHES		= 4,
	SEP_GENERIC_BRANCH_MISSES	= 5,
	SEP_GENERIC_BUS_CYCLES		= 6,
	SEP_GENERIC_REF_CYCLES		= 9,
};

#define SEP_EVENT_USER		(1U << 0)
#define SEP_EVENT_KERNEL	(1U << 1)
#define SEP_EVENT_NO_JITTER	(1U << 2)
#define SEP_EVENT_MEMORY	(1U << 3)	/* with @precise: samples have a sep_access */
#define SEP_EVENT_NO_STACK	(1U << 4)	/* samples have no stack, whatever @max_frames is */

/* Numbered like PERF_SAMPLE_BRANCH_*. */
#define SEP_BRANCH_USER		(1U << 0)
#define SEP_BRANCH_KERNEL	(1U << 1)
#define SEP_BRANCH_ANY		(1U << 3)
#define SEP_BRANCH_CALL		(1U << 4)
#define SEP_BRANCH_RETURN	(1U << 5)
#define SEP_BRANCH_INDIRECT_CALL (1U << 6)
#define SEP_BRANCH_CONDITIONAL	(1U << 10)
#define SEP_BRANCH_CALL_STACK	(1U << 11)	/* the driver refuses this: SEP_REASON_EVENT */

/* The fields from @config1 to @precise are for the shared engine alone. */
struct sep_event {
	__u32 kind;
	__u32 flags;
	__u64 config;
	__u64 period;
	__u64 config1;		/* for the event's extra register */
	__u32 branches;		/* SEP_BRANCH_*: which to record with each sample */
	__u32 pmu_type;		/* hybrid CPUs: count only on the cores of this perf PMU */
	__u8 alias_of;		/* 1 + index of the same event for other cores; or 0 */
	__u8 precise;		/* as perf's precise_ip */
	__u16 reserved0;
	__u32 counters;		/* a bit for each general counter that can count it; 0: unknown */
	__u64 reserved[2];
};

#define SEP_RESERVE_DATA_MAPS	(1U << 0)	/* also record mappings that are not executable */
#define SEP_RESERVE_CGROUP	(1U << 1)	/* the target is @cgroup_fd */
#define SEP_RESERVE_FIT_RINGS	(1U << 2)	/* lower @ring_size if memory is getting short */
#define SEP_RESERVE_RULES	(1U << 3)	/* walk user stacks by a struct sep_rule_table */
#define SEP_RESERVE_SCRIPTS	(1U << 4)	/* read runtimes by a struct sep_script_table */

/* SEP_IOC_RESERVE. The fields from @id to @refusal are results; the last, on failure too. */
struct sep_reserve {
	__u32 engine;
	__u32 flags;		/* SEP_RESERVE_* */
	__u64 events;		/* struct sep_event[nr_events] */
	__u64 cpus;		/* a bitmap of the CPUs to sample; 0 for all */
	__u32 nr_events;
	__u32 cpus_size;	/* in bytes */
	__u32 ring_size;	/* data bytes of each ring: a power of two */
	__u32 max_frames;	/* 0 for no stacks */
	char label[SEP_LABEL_LEN];	/* shown to whoever lists the collections */

	__u64 id;
	__u32 nr_rings;		/* one for each CPU id, and a last one that belongs to no CPU */
	__u32 ring_span;	/* map ring N at offset N * ring_span; ENXIO: no such CPU */
	__u32 data_offset;	/* of the data within a mapping */
	__u32 state_flags;	/* SEP_STATE_* */
	struct sep_refusal refusal;

	__u32 stack_size;	/* copy this much of user stacks instead of walking them */
	__u32 reserved;

	/* The target. Without one, every task is sampled. */
	__u64 pids;		/* __u32[nr_pids]: these processes, and their descendants */
	__u32 nr_pids;
	__u32 cgroup_fd;	/* a cgroup v2 directory: the tasks in it and below it */
};

/*
 * The start of a ring's mapping. @head and @tail count bytes and never wrap. A
 * record begins at data[position % ring_size] and is contiguous: the mapping
 * goes on far enough past ring_size for the largest.
 *
 * The reader loads @head with acquire, reads the records below it, and stores
 * @tail with release. The driver does the reverse. A reader that stores a wrong
 * @tail, or anything else here, harms only its own data.
 */
struct sep_ring_control {
	__u64 head;
	__u64 reserved0[7];
	__u64 tail;
	__u64 reserved1[7];
	__u64 lost_samples;	/* the ring was full, or sampling stopped before the NMI */
	__u64 lost_tasks;	/* task and mapping records that did not fit */
	__u64 foreign_samples;	/* of tasks outside the owner's pid namespace */
	__u64 throttles;
	__u64 throttled_ns;
	__u64 handler_cycles;	/* TSC cycles spent taking samples */
	__u64 reserved2[10];
	__u64 counts[SEP_MAX_EVENTS];	/* up to date once stopped; never scaled */

	/* With multiplexing: how long each event was enabled, and how long it had a counter. */
	__u64 enabled_ns[SEP_MAX_EVENTS];
	__u64 running_ns[SEP_MAX_EVENTS];
};

enum sep_record_type {
	SEP_RECORD_SAMPLE	= 1,	/* struct sep_sample */
	SEP_RECORD_FORK		= 2,	/* struct sep_task: a new process or thread */
	SEP_RECORD_EXEC		= 3,	/* struct sep_task: its old mappings are gone */
	SEP_RECORD_NAME		= 4,	/* struct sep_task: renamed, or found by a snapshot */
	SEP_RECORD_EXIT		= 5,	/* struct sep_task */
	SEP_RECORD_MAP		= 6,	/* struct sep_map */
	SEP_RECORD_CPU		= 7,	/* struct sep_record: the ring's CPU stopped or resumed */
	SEP_RECORD_CGROUP	= 8,	/* struct sep_task: moved to another cgroup */
	SEP_RECORD_CODE		= 9,	/* struct sep_code */
	SEP_RECORD_RUN		= 10,	/* struct sep_record: a task gets the ring's CPU */
	SEP_RECORD_WAKE		= 11,	/* struct sep_task: the "parent" is the waker, or 0 */
	SEP_RECORD_LOST		= 12,	/* struct sep_record: tasks or mappings went unrecorded */
};

/* Readers skip the types that they do not know, and what follows the fields that they do. */
struct sep_record {
	__u16 type;
	__u16 flags;
	__u32 size;		/* of the whole record: a multiple of 8 */
	__u64 time;		/* CLOCK_MONOTONIC, in nanoseconds */
	__u32 pid;		/* in the owner's pid namespace */
	__u32 tid;
};

#define SEP_SAMPLE_KERNEL	(1U << 0)	/* @ip is a kernel address */
#define SEP_SAMPLE_IDLE		(1U << 1)	/* the CPU had nothing to do */
#define SEP_SAMPLE_GUEST	(1U << 2)	/* the task was running a virtual CPU */
#define SEP_SAMPLE_CUT		(1U << 3)	/* the stack ends before its outermost frame */
#define SEP_SAMPLE_WITHHELD	(1U << 4)	/* the owner may not see this user stack */
#define SEP_SAMPLE_PREEMPTED	(1U << 5)	/* SEP_EVENT_SWITCH: it was still runnable */

/* These parts follow the frames, in this order. */
#define SEP_SAMPLE_ACCESS	(1U << 8)	/* struct sep_access */
#define SEP_SAMPLE_BRANCHES	(1U << 9)	/* struct sep_branches */
#define SEP_SAMPLE_SCRIPTS	(1U << 13)	/* struct sep_scripts */
#define SEP_SAMPLE_MISS		(1U << 11)	/* struct sep_miss */
#define SEP_SAMPLE_STACK	(1U << 10)	/* struct sep_user_stack */

/* Its user frames were found by rules, and begin with the task's own address in user mode too. */
#define SEP_SAMPLE_WALKED	(1U << 12)
#define SEP_FRAME_EXACT		(1ULL << 63)	/* in such a frame: it is no return address */

/*
 * @frames holds the callers of @ip, innermost first: @nr_kernel kernel frames,
 * then @nr_user user frames. All are return addresses, except that the first
 * user frame of a kernel sample is where the task entered the kernel.
 */
struct sep_sample {
	struct sep_record head;
	__u64 ip;
	__u16 event;		/* an index into the reservation's events */
	__u16 nr_kernel;
	__u16 nr_user;
	__u16 reserved;
	__u64 frames[];
};

struct sep_access {
	__u64 address;
	__u64 latency;		/* in cycles; 0 if unknown */
	__u64 source;		/* as union perf_mem_data_src; 0 if unknown */
};

#define SEP_JUMP_MISPREDICTED	(1U << 0)
#define SEP_JUMP_PREDICTED	(1U << 1)

struct sep_jump {
	__u64 from;
	__u64 to;
	__u32 flags;
	__u32 cycles;		/* since the one before; 0 if unknown */
};

struct sep_branches {
	__u64 count;
	struct sep_jump jumps[];	/* the latest first */
};

/* Numbered as in DWARF for x86-64. A 32-bit task's registers use the same numbers. */
enum sep_register {
	SEP_REG_AX, SEP_REG_DX, SEP_REG_CX, SEP_REG_BX, SEP_REG_SI, SEP_REG_DI, SEP_REG_BP,
	SEP_REG_SP, SEP_REG_R8, SEP_REG_IP = 16, SEP_NR_REGS
};

/* The walk stopped at @address, which the table of rules knows as @code. */
struct sep_miss {
	__u64 address;
	__u64 code;
};

#define SEP_STACK_32BIT		(1U << 0)
/* With SEP_SAMPLE_WALKED only SP, BP and IP are known. These say how IP was found. */
#define SEP_STACK_RETURN	(1U << 1)	/* it is a return address */
#define SEP_STACK_GUESSED	(1U << 2)	/* by the frame pointer of code in a file */

/* The user frames are to be unwound from this; with SEP_SAMPLE_WALKED, the rest of them. */
struct sep_user_stack {
	__u64 regs[SEP_NR_REGS];
	__u32 flags;
	__u32 size;		/* a multiple of 8 */
	__u64 data[];		/* from the stack pointer up */
};

/* How to find the caller. The CFA is its stack pointer, and the return address lies below that. */
enum sep_rule_kind {
	SEP_RULE_UNKNOWN	= 0,
	SEP_RULE_SP		= 1,	/* the CFA is SP plus the offset */
	SEP_RULE_BP		= 2,	/* or BP plus the offset */
	SEP_RULE_SAVED_SP	= 3,	/* or 8 plus the word at SP plus the offset */
	SEP_RULE_REALIGNED	= 4,	/* or the word at BP plus the offset; BP is saved at BP */
	SEP_RULE_POINTER	= 5,	/* code in a file that has only the frame pointer */
	SEP_RULE_GENERATED	= 6,	/* likewise, generated code */
	SEP_RULE_TRAMPOLINE	= 7,	/* generated code that pushes one word and calls */
	SEP_RULE_SIGNAL		= 8,	/* SP points to a struct ucontext */
	SEP_RULE_OUTERMOST	= 9,
};

#define SEP_RULE_EXACT		(1U << 8)	/* a return to it is to a function's start */
#define SEP_RULE_SWITCHES	(1U << 9)	/* the caller can be on another stack */
#define SEP_RULE_LOSES_BP	(1U << 10)	/* the caller's BP cannot be had */

/* @bp is where the caller's BP is saved, from the CFA; or 0 if it is still in the register. */
#define SEP_RULE(kind_and_flags, bp, offset) \
	((__u64)(kind_and_flags) | (__u64)(__u16)(bp) << 16 | (__u64)(__u32)(offset) << 32)

/* How the walk came to an address. */
enum sep_arrival {
	SEP_ARRIVAL_RETURN	= 0,	/* it is the byte before a return address */
	SEP_ARRIVAL_EXACT	= 1,	/* the CPU was there */
	SEP_ARRIVAL_GUESSED	= 2,	/* as RETURN, but only SEP_RULE_POINTER says so */
	SEP_ARRIVAL_ANY		= 3,	/* in a key: the entry is for a whole page */
};

#define SEP_RULE_ENTRIES	(1U << 16)
#define SEP_RULE_PROBES		8
#define SEP_RULE_NUMBERS	(1U << 14)
#define SEP_RULE_WORDS		(1U << 22)
#define SEP_RULE_PAGE		4096U

#define SEP_RULE_KEY(code, arrival)	((code) + ((__u64)(arrival) << 60))
#define SEP_RULE_HASH(key)		((__u32)((key) * 0x9e3779b97f4a7c15ULL >> 48))

/*
 * The entry for a key is one of the SEP_RULE_PROBES from its hash on, before any with a key of 0.
 * For one address, @value is a SEP_RULE(). For a page it is an index into @words, plus a count of
 * rows << 32. The words there are a bit for each byte of the page, set if a call ends with it, and
 * then the rows in ascending order: each is an offset in the page << 16, plus an index into @rules.
 */
struct sep_rule_entry {
	__u64 key;
	__u64 value;
};

/*
 * With SEP_RESERVE_RULES the reader maps this at offset nr_rings * ring_span, and fills it. It
 * stores an entry's key last, and increments @epoch before it reuses a word or a rule, and after it
 * has changed an entry. A reader that stores anything else here harms only its own data.
 */
struct sep_rule_table {
	__u64 seed;		/* of the codes; to be set before sampling starts */
	__u64 epoch;
	__u64 reserved0[6];
	__u64 wake;		/* if set, the next sep_miss clears it and wakes the reader */
	__u64 reserved1[503];
	struct sep_rule_entry entries[SEP_RULE_ENTRIES];
	__u64 rules[SEP_RULE_NUMBERS];
	__u32 words[SEP_RULE_WORDS];
};

/* Who found a struct sep_script_frame. */
enum sep_runtime {
	SEP_RUNTIME_NATIVE	= 0,	/* a rule or a frame pointer; only @ip and @sp are set */
	SEP_RUNTIME_GAP		= 1,	/* nobody: unwind from @ip, @sp and, as BP, @object */
	SEP_RUNTIME_CPYTHON	= 2,	/* a frame on the heap; @sp is in its evaluator's, or 0 */
	SEP_RUNTIME_HOTSPOT	= 3,
	SEP_RUNTIME_V8		= 4,
};

#define SEP_SCRIPT_FUNCTION	(1U << 0)	/* it runs a script's function, and is no stub */

/* The runtime gives the fields from @object to @kind their meaning. */
struct sep_script_frame {
	__u64 ip;		/* with SEP_FRAME_EXACT unless it is a return address */
	__u64 sp;
	__u64 object;		/* where its code is described */
	__u64 check;		/* tells that from whatever is at @object at another time */
	__u64 extra;
	__u32 position;		/* within the code */
	__u16 kind;
	__u8 runtime;		/* an enum sep_runtime */
	__u8 flags;		/* SEP_SCRIPT_* */
};

#define SEP_SCRIPTS_LEAF	(1U << 0)	/* it only goes as far as the innermost function */
#define SEP_SCRIPTS_POINTERS	(1U << 1)	/* native frames are from frame pointers */
#define SEP_SCRIPTS_CUT		(1U << 2)	/* a runtime's frames ended too soon */
#define SEP_SCRIPTS_FULL	(1U << 3)	/* there was no room or time for the rest */

/*
 * The user stack of a program that is in the struct sep_script_table. The frames on the heap come
 * first and then those on the stack, each from the innermost.
 */
struct sep_scripts {
	__u64 salt;		/* of this address space, for SEP_SCRIPT_BIT() */
	__u32 program;		/* the id of its struct sep_script_program */
	__u16 flags;		/* SEP_SCRIPTS_* */
	__u16 count;
	struct sep_script_frame frames[];
};

#define SEP_SCRIPT_PROGRAMS	1024U
#define SEP_SCRIPT_BUCKETS	512U
#define SEP_SCRIPT_WAYS		8
#define SEP_SCRIPT_BITS		(1U << 21)

#define SEP_SCRIPT_MIX(a, b)	(((a) ^ (a) >> 32 ^ (b)) * 0x9e3779b97f4a7c15ULL)
/* Of fields of /proc/PID/stat that a fork keeps and an exec draws afresh. */
#define SEP_SCRIPT_KEY(startstack, startcode, endcode) \
	(SEP_SCRIPT_MIX((startstack) * 0xd1342543de82ef95ULL + (startcode), endcode) | \
	 (SEP_SCRIPT_PROGRAMS * 2 - 1))
#define SEP_SCRIPT_BUCKET(key)	((key) >> 55)
#define SEP_SCRIPT_BIT(salt, object, check) \
	(SEP_SCRIPT_MIX(((salt) + (check)) * 0xd1342543de82ef95ULL, object) >> 43)

/* The layouts are the walkers' own, in kernel/walk/ of the sources. */
struct sep_script_program {
	__u32 id;
	__u16 heap_runtime;	/* SEP_RUNTIME_CPYTHON, or 0 */
	__u16 stack_runtime;	/* SEP_RUNTIME_HOTSPOT, SEP_RUNTIME_V8, or 0 */
	__u64 heap_layout[31];
	__u64 stack_layout[64];
};

/*
 * With SEP_RESERVE_SCRIPTS the reader maps this at offset (nr_rings + 1) * ring_span, and fills it.
 * A reader that stores wrong values here harms only its own data.
 */
struct sep_script_table {
	__u64 version;		/* set by the driver: of the layouts, and of what frames hold */
	__u64 count;		/* of programs; none is looked for until a sync finds one */
	__u64 reserved0[6];
	__u64 wake;		/* if set, a frame not in @known clears it and wakes the reader */
	__u64 reserved1[439];
	__u64 files[64];	/* new code of a file whose bit is set here wakes the reader */
	/* SEP_SCRIPT_KEY() less an index into @programs. A bucket ends at its first 0. */
	__u64 keys[SEP_SCRIPT_BUCKETS][SEP_SCRIPT_WAYS];
	__u64 known[SEP_SCRIPT_BITS / 64];
	struct sep_script_program programs[SEP_SCRIPT_PROGRAMS];
};

#define SEP_TASK_LAST		(1U << 0)	/* EXIT: all its threads are exiting; can repeat */

struct sep_task {
	struct sep_record head;
	__u32 parent_pid;	/* FORK: the creator. NAME in a snapshot: the parent process */
	__u32 parent_tid;
	char comm[SEP_COMM_LEN];
	__u64 cgroup;		/* the id of its cgroup v2; 0 if unknown */
};

#define SEP_MAP_DATA		(1U << 0)	/* not executable: see SEP_RESERVE_DATA_MAPS */

/* A mapping. It replaces whatever it overlaps. */
struct sep_map {
	struct sep_record head;
	__u64 start;
	__u64 length;
	__u64 offset;		/* in the file, in bytes */
	__u64 inode;
	__u32 major;
	__u32 minor;
	__u32 generation;
	__u32 mtime_low;	/* of its mtime in ns, to tell versions apart; 0 if unknown */
	char path[];		/* a file, a name such as "[vdso]", or "" for anonymous memory */
};

#define SEP_CODE_GONE		(1U << 0)
#define SEP_CODE_MODULE		(1U << 1)	/* a whole kernel module, which has no range */

/* Kernel code, such as a BPF program, that is loaded or unloaded. Its pid and tid are 0. */
struct sep_code {
	struct sep_record head;
	__u64 start;
	__u64 length;
	char name[];
};

#define SEP_CPU_DOWN		(1U << 0)	/* CPU: offline or suspended from now on */

enum sep_phase {
	SEP_PHASE_STOPPED	= 1,
	SEP_PHASE_SAMPLING	= 2,
	SEP_PHASE_RELEASED	= 3,	/* final; the rings can still be read */
};

#define SEP_STATE_WATCHDOG	(1U << 0)	/* the NMI watchdog is paused for this collection */
#define SEP_STATE_REVOKED	(1U << 1)	/* released by the @revoker_* process */
#define SEP_STATE_DISTURBED	(1U << 2)	/* somebody wrote our registers: see @disturbance */
#define SEP_STATE_STALLED	(1U << 3)	/* an overflow's interrupt never came */
#define SEP_STATE_MULTIPLEXED	(1U << 4)	/* an event was off its counter at times */
#define SEP_STATE_CPU_FAILED	(1U << 5)	/* a CPU came up and could not be sampled */
#define SEP_STATE_NO_TASKS	(1U << 6)	/* this kernel shows tasks only in snapshots */
#define SEP_STATE_NO_MAPS	(1U << 7)	/* likewise for mappings */
#define SEP_STATE_EXPIRED	(1U << 8)	/* released at its deadline */
#define SEP_STATE_TASK_FAILED	(1U << 9)	/* a task of the target could not be sampled */
#define SEP_STATE_NO_RULES	(1U << 10)	/* SEP_RESERVE_RULES had no effect */

#define SEP_SYNC_CHECK		(1U << 0)	/* also look at the counters on every CPU */
#define SEP_SYNC_COUNTS		(1U << 1)	/* check, and bring the counts up to date */

/* SEP_IOC_SYNC: on return, every task and mapping record made before the call is in a ring. */
struct sep_sync {
	__u32 flags;
	__u32 phase;		/* this and the rest are results */
	__u32 state_flags;
	__u32 revoker_pid;
	__u32 revoker_uid;
	__u32 reserved;
	char revoker_comm[SEP_COMM_LEN];
	struct sep_refusal disturbance;
	__u64 release_time;	/* CLOCK_MONOTONIC; 0 until it is released */
};

/*
 * SEP_IOC_SNAPSHOT, _COLLECTIONS, _USERS and _COUNTERS fill a buffer of at most
 * SEP_MAX_BUFFER_SIZE bytes, and fail with ENOSPC if it is too small.
 */
struct sep_buffer {
	__u64 data;
	__u32 size;
	__u32 used;		/* result, in bytes */
	__u32 item_size;	/* result: the step between items; 0 for records */
	__u32 reserved;
};

/* An item of SEP_IOC_COLLECTIONS. */
struct sep_collection_info {
	__u64 id;
	__u64 since;		/* CLOCK_REALTIME, in seconds */
	__u32 engine;
	__u32 phase;
	__u32 state_flags;
	__u32 pid;		/* 0 if outside the caller's pid namespace */
	__u32 uid;
	__u32 reserved;
	char comm[SEP_COMM_LEN];
	char label[SEP_LABEL_LEN];
};

#define SEP_USER_KVM		(1U << 0)	/* has a KVM guest */
#define SEP_USER_MSR		(1U << 1)	/* has an MSR device open */

/* An item of SEP_IOC_USERS: a process that uses the PMU, or could. */
struct sep_user_info {
	__u32 pid;		/* 0 if outside the caller's pid namespace */
	__u32 flags;
	__u64 perf_types;	/* bit N: has a perf event of attr.type N (63: or above) */
};

#define SEP_COUNTER_FIXED	(1U << 0)
#define SEP_COUNTER_INTERRUPTS	(1U << 1)	/* as perf's do, even when they only count */

/* An item of SEP_IOC_COUNTERS: a counter that is enabled, no matter by whom. */
struct sep_counter_info {
	__u32 cpu;
	__u32 index;
	__u32 flags;
	__u32 reg;		/* the register that enables it */
	__u64 value;
};

/* SEP_IOC_REVOKE: release a collection of the caller's user, or any with CAP_SYS_ADMIN. */
struct sep_revoke {
	__u64 id;
};

/* SEP_IOC_DEADLINE: release the collection then, whatever its owner is doing. */
struct sep_deadline {
	__u64 time;		/* CLOCK_MONOTONIC, in nanoseconds; 0 for never */
};

/* SEP_IOC_SYMBOL: the kernel function at @address, or ENOENT. */
struct sep_symbol {
	__u64 address;
	__u64 start;		/* this and the rest are results */
	__u64 size;
	char module[64];	/* "" for the kernel itself */
	char name[512];
};

#define SEP_IOC_MAGIC		0xbd
#define SEP_IOC_INFO		_IOR(SEP_IOC_MAGIC, 0, struct sep_info)
#define SEP_IOC_RESERVE		_IOWR(SEP_IOC_MAGIC, 1, struct sep_reserve)
#define SEP_IOC_START		_IO(SEP_IOC_MAGIC, 2)
#define SEP_IOC_STOP		_IO(SEP_IOC_MAGIC, 3)
#define SEP_IOC_RELEASE		_IO(SEP_IOC_MAGIC, 4)
#define SEP_IOC_SYNC		_IOWR(SEP_IOC_MAGIC, 5, struct sep_sync)
/* NAME and MAP records for every task that exists, or for those of the target processes. */
#define SEP_IOC_SNAPSHOT	_IOWR(SEP_IOC_MAGIC, 6, struct sep_buffer)
#define SEP_IOC_COLLECTIONS	_IOWR(SEP_IOC_MAGIC, 7, struct sep_buffer)
#define SEP_IOC_USERS		_IOWR(SEP_IOC_MAGIC, 8, struct sep_buffer)
#define SEP_IOC_REVOKE		_IOW(SEP_IOC_MAGIC, 9, struct sep_revoke)
#define SEP_IOC_SYMBOL		_IOWR(SEP_IOC_MAGIC, 10, struct sep_symbol)
#define SEP_IOC_COUNTERS	_IOWR(SEP_IOC_MAGIC, 11, struct sep_buffer)
#define SEP_IOC_DEADLINE	_IOW(SEP_IOC_MAGIC, 12, struct sep_deadline)

#endif
