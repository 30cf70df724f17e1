sepdrv(4) "sep"

; SPDX-License-Identifier: GPL-2.0

# NAME

sepdrv - reserve the performance counters and sample with them

# SYNOPSIS

```
#include <sepdrv.h>

int fd = open(SEP_DEVICE_PATH, O_RDWR | O_CLOEXEC);
```

# DESCRIPTION

_/dev/sepdrv_ is the device of the driver that *sepreg*(8) loads. A program
opens it, asks for a _collection_ with SEP_IOC_RESERVE, maps one ring for each
CPU, and reads records from the rings between SEP_IOC_START and SEP_IOC_STOP.
A collection samples every task on its CPUs, or those of a _target_.

An open file can make one reservation. The process that makes it is its _owner_.
It is released by SEP_IOC_RELEASE, by SEP_IOC_REVOKE, at its deadline, by the
owner's exit, and when the last descriptor and mapping of the file are gone.
Release stops the counters, restores their registers and resumes the NMI
watchdog. On a kernel without tracepoints the owner's exit counts only by
closing the file.

Process ids in records are those of the owner's pid namespace, and tasks outside
it are not recorded. Times are CLOCK_MONOTONIC in nanoseconds, unless stated.

## Access

The device's mode decides who may use it. Unless the file was opened with
CAP_PERFMON or CAP_SYS_ADMIN, user stacks, branches and data accesses are given
only for dumpable tasks with the opener's user and group ids and no further
capabilities, and the last two only for user mode. Everything else, kernel
addresses included, is given to all.

## Compatibility

An ioctl number carries the size of its argument, and a structure grows only at
its end. The driver reads what a shorter argument lacks as zero, and clears the
results that it does not know in a longer one. Reserved fields and unknown flags
must be zero. Pointers are passed as 64-bit integers, so 32-bit programs use the
same layouts.

# IOCTLS

Each returns 0, or -1 with _errno_ set. These errors apply to all:

ENOTTY
	No such ioctl.

EBADFD
	It needs a reservation, and the file has none. That is so for
	SEP_IOC_START, SEP_IOC_STOP, SEP_IOC_RELEASE, SEP_IOC_SYNC,
	SEP_IOC_SNAPSHOT and SEP_IOC_DEADLINE.

E2BIG
	The argument is longer than the driver's, and the excess is not zero.

EINVAL, EFAULT, ENOMEM
	A bad field, a bad address, or too little memory.

The type in every number is SEP_IOC_MAGIC.

## SEP_IOC_INFO

Fills *struct sep_info*, whose first 48 bytes never change their meaning.

*abi*, *abi_oldest*
	The driver suits a program if SEP_ABI_VERSION lies between these two.

*version*
	The driver's version, as text.

*features*
	SEP_FEATURE_TASKS: records of forks, execs, renames and exits (needs
	CONFIG_TRACEPOINTS). SEP_FEATURE_MAPS: records of new mappings
	(CONFIG_KPROBES). SEP_FEATURE_SYMBOLS: SEP_IOC_SYMBOL (CONFIG_KALLSYMS).
	SEP_FEATURE_CGROUPS: tasks' cgroups (CONFIG_CGROUPS, and tracepoints).
	SEP_FEATURE_TARGETS: a collection can have a target (tracepoints).
	SEP_FEATURE_SHARED: the shared engine.
	SEP_FEATURE_SCRIPTS: SEP_RESERVE_SCRIPTS.

*nr_cpu_ids*, *tsc_khz*
	One more than the highest possible CPU id, and the TSC's rate.

*pmu_version*
	Intel's perfmon version. For AMD it is 1, or 2 with PerfMonV2.

*nr_general*, *nr_fixed*, *counter_bits*
	The counters of a CPU. *nr_general* is 0 if CPUID shows no PMU. AMD's legacy
	four are assumed, and only a reservation tries them.

## SEP_IOC_RESERVE

Makes a collection from *struct sep_reserve*. It begins stopped, but records of
tasks and mappings are written from now on. An engine that uses counters first
checks that they count and interrupt.

*engine*
	An *enum sep_engine*.

	SEP_ENGINE_DIRECT: the driver programs the PMU and takes its NMIs. It
	excludes every other user of the counters, pauses the NMI watchdog, and
	names the owner in the kernel's log. Events that do not fit on the counters
	are multiplexed, and rotated every 2.7 ms.

	SEP_ENGINE_SHARED: the kernel's perf counters write to the rings. It runs
	beside perf and other shared collections.

	SEP_ENGINE_TIMER: no hardware events. It runs beside anything.

*flags*
	With SEP_RESERVE_DATA_MAPS, mappings that are not executable are recorded
	too. SEP_RESERVE_CGROUP makes *cgroup_fd* the target. With
	SEP_RESERVE_FIT_RINGS, *ring_size* is halved while the rings would leave
	too little memory for other collections, and is set to what was granted.
	SEP_RESERVE_RULES needs a *stack_size*: see RULES. For SEP_RESERVE_SCRIPTS
	see RUNTIMES.

*events*, *nr_events*
	The address and length of an array of 1 to SEP_MAX_EVENTS (32) events. On
	any engine one of them may be a clock, and one a switch.

*cpus*, *cpus_size*
	The address and size in bytes of a bitmap of the CPUs to sample, or both 0
	for all. It must name a CPU that is present. An offline CPU is sampled once
	it comes up.

*ring_size*
	The data bytes of each ring: a power of two from SEP_MIN_RING_SIZE (16 KiB)
	to SEP_MAX_RING_SIZE (64 MiB). All users of the device together get a
	quarter of the memory; rings past that are refused with ENOMEM.

*max_frames*
	The deepest stack to record, up to SEP_MAX_FRAMES (1024); 0 for none.

*stack_size*
	With *max_frames*: copy up to this many bytes of each user stack, in place
	of following frame pointers. A multiple of 8, at most SEP_MAX_STACK_SIZE
	(512 KiB). The largest sample must fit in five eighths of a ring. A copy
	ends early if it has taken 2 ms.

*label*
	Text for SEP_IOC_COLLECTIONS to show, cut to fit SEP_LABEL_LEN.

*pids*, *nr_pids*
	The target: the address and length of an array of up to SEP_MAX_PIDS (4096)
	32-bit process ids, or both 0. It has these processes, their threads and
	their descendants, present and future. Only they are sampled, counted and
	recorded, also in snapshots. Ids that do not exist are passed over; if
	none does, the error is ESRCH.

*cgroup_fd*
	With SEP_RESERVE_CGROUP, the target in place of *pids*: a descriptor of a
	folder in version 2 of the cgroup hierarchy, or the error is EBADF. Tasks
	are sampled while they are in it or below it. All tasks and mappings are
	still recorded, since any can join.

	Without SEP_FEATURE_TARGETS, either kind of target is EOPNOTSUPP.

The results:

*id*
	Names the collection to SEP_IOC_REVOKE.

*nr_rings*, *ring_span*, *data_offset*
	See RINGS.

*state_flags*
	As in SEP_IOC_SYNC.

*refusal*
	Set on failure: see REFUSALS.

Each event is a *struct sep_event*:

*kind*, *config*
	*kind* is an *enum sep_event_kind*.

	SEP_EVENT_CLOCK: *config* is 0.

	SEP_EVENT_GENERIC: *config* is an *enum sep_generic_event*, one of
	SEP_GENERIC_CYCLES, SEP_GENERIC_INSTRUCTIONS, SEP_GENERIC_CACHE_REFERENCES,
	SEP_GENERIC_CACHE_MISSES, SEP_GENERIC_BRANCHES, SEP_GENERIC_BRANCH_MISSES,
	SEP_GENERIC_BUS_CYCLES and SEP_GENERIC_REF_CYCLES.

	SEP_EVENT_RAW: *config* has the event, unit mask, edge, invert and counter
	mask fields of the CPU's event select register, and no other bit. On the
	shared engine it can also have Intel's EQ bit and second unit mask.

	SEP_EVENT_SWITCH: *config* is 0 and *period* 1. Each task that leaves a CPU
	is a sample, and SEP_RECORD_RUN and SEP_RECORD_WAKE are written. Its stack
	is left out, as cut, while it could fill the ring past nine sixteenths, or
	stacks have taken a quarter of 10 ms. It needs CONFIG_TRACEPOINTS.

*flags*
	SEP_EVENT_USER, SEP_EVENT_KERNEL or both: where it counts. The driver
	varies the distance between samples, keeping its mean, unless
	SEP_EVENT_NO_JITTER is set or the event is precise. With
	SEP_EVENT_NO_STACK its samples have no stack, and are not marked as cut.

*period*
	Events between samples, from SEP_MIN_PERIOD (200); for a clock,
	nanoseconds, from SEP_MIN_CLOCK_PERIOD (10,000). At most SEP_MAX_PERIOD
	(2^44).

*counters*
	A bit for each general counter that can count it, or 0 if unknown. The
	direct engine places events by this.

The other fields are for hardware events on the shared engine:

*config1*
	The value for the event's extra register, as perf takes it.

*precise*
	0 to 3, as perf's _precise_ip_. With SEP_EVENT_MEMORY in *flags*, samples
	then have a data address. A precise sample has no kernel frames, since the
	kernel's registers are those of a later moment.

*branches*
	Which of the last branches to record with each sample: any of
	SEP_BRANCH_ANY, SEP_BRANCH_CALL, SEP_BRANCH_RETURN,
	SEP_BRANCH_INDIRECT_CALL and SEP_BRANCH_CONDITIONAL, in the modes
	SEP_BRANCH_USER and SEP_BRANCH_KERNEL (by default the event's own).
	SEP_BRANCH_CALL_STACK is refused, as it needs an event for each task.

*pmu_type*, *alias_of*
	On a hybrid CPU, an event with a *pmu_type* counts only on the cores of that
	perf PMU. If *alias_of* is N + 1, it is the earlier event N on another type
	of core, and its samples and counts go under that index.

It fails with EALREADY if the file has made a reservation, even one since
released, and with EAGAIN while the machine suspends or shuts down.

## SEP_IOC_START, SEP_IOC_STOP

Begin and end sampling on every CPU of the collection. They take no argument and
can be repeated, to pause and resume. After a release they fail with ESHUTDOWN.

## SEP_IOC_RELEASE

Ends the collection for good. It takes no argument. The rings stay readable.

## SEP_IOC_DEADLINE

Has the collection released at the *time* in *struct sep_deadline*, whatever its
owner is doing then. A later call replaces the time, and 0 removes it. After a
release it fails with ESHUTDOWN.

## SEP_IOC_SYNC

On return, every record of a task or mapping that was made before the call is in
a ring. The input is *flags* of *struct sep_sync*: with SEP_SYNC_CHECK the driver
also inspects the counters on each CPU, and with SEP_SYNC_COUNTS it brings the
rings' counts up to date as well. The results:

*phase*
	An *enum sep_phase*: SEP_PHASE_STOPPED, SEP_PHASE_SAMPLING or
	SEP_PHASE_RELEASED.

*state_flags*
	SEP_STATE_WATCHDOG: the NMI watchdog was paused for this collection.++
SEP_STATE_REVOKED: SEP_IOC_REVOKE released it.++
SEP_STATE_DISTURBED: somebody else wrote its registers.++
SEP_STATE_EXPIRED: its deadline released it.++
SEP_STATE_STALLED: a counter stood still, or its interrupt never came.++
SEP_STATE_MULTIPLEXED: an event was at times off its counter.++
SEP_STATE_CPU_FAILED: a CPU came up and could not be sampled.++
SEP_STATE_TASK_FAILED: a task of the target could not be sampled.++
SEP_STATE_NO_TASKS, SEP_STATE_NO_MAPS: this kernel gives tasks, or mappings,
	only in snapshots.

*revoker_pid*, *revoker_uid*, *revoker_comm*
	Who revoked it.

*disturbance*
	The *cpu*, *reg* and *value* that were found changed.

*release_time*
	When it was released, or 0.

## SEP_IOC_SNAPSHOT, SEP_IOC_COLLECTIONS, SEP_IOC_USERS, SEP_IOC_COUNTERS

Each takes a *struct sep_buffer* and fills the *size* bytes at the address *data*,
or fails with ENOSPC if they are too few. A *size* above SEP_MAX_BUFFER_SIZE
(256 MiB) is EINVAL. It sets *used* to the bytes written and *item_size* to the
step between items, which a later driver may lengthen.

SEP_IOC_SNAPSHOT gives records, with an *item_size* of 0: a SEP_RECORD_NAME for
each thread that exists, and a SEP_RECORD_MAP for each executable mapping (for
each mapping with SEP_RESERVE_DATA_MAPS). Taken
after the reservation, it and the rings together leave nothing out.

SEP_IOC_COLLECTIONS gives a *struct sep_collection_info* for each collection that
is not released: its *id*, *engine*, *phase*, *state_flags* and *label*, the
owner's *pid*, *uid* and *comm*, and *since*, the CLOCK_REALTIME second of the
reservation.

SEP_IOC_USERS gives a *struct sep_user_info* for each process that uses the PMU
or could. Bit N of *perf_types* is set if it has a perf event open whose type is
N. In *flags*, SEP_USER_KVM means that it has a KVM guest, and SEP_USER_MSR that
it has an MSR device open.

In both lists *pid* is 0 for a process outside the caller's pid namespace.

SEP_IOC_COUNTERS gives a *struct sep_counter_info* for each counter that is
enabled, by whomever: its *cpu* and *index*, and the register *reg* whose *value*
enables it. In *flags*, SEP_COUNTER_FIXED marks a fixed counter, and
SEP_COUNTER_INTERRUPTS one that is set to interrupt, as all of perf's are.

## SEP_IOC_REVOKE

Releases the collection whose *id* is in *struct sep_revoke*. It fails with ESRCH
if there is none, and with EPERM unless the caller has the owner's effective
user id or CAP_SYS_ADMIN.

## SEP_IOC_SYMBOL

Looks up the kernel function at *address* in *struct sep_symbol*, and sets its
*name*, *start*, *size* and *module*, which is empty for the kernel itself. It
fails with ENOENT if there is none, and with EPERM under
lockdown=confidentiality.

# REFUSALS

When SEP_IOC_RESERVE cannot give an engine, *reason* in *struct sep_refusal* is
an *enum sep_reason*. After other failures it is SEP_REASON_NONE; an EINVAL for a
malformed event leaves that event's index in *event*.

SEP_REASON_NO_PMU (ENODEV)
	The CPU or the hypervisor offers no counters.

SEP_REASON_UNKNOWN_PMU (ENODEV)
	The direct engine does not know this CPU.

SEP_REASON_FAULT (ENODEV)
	The register *reg* faults on *cpu*.

SEP_REASON_DEAD, SEP_REASON_MUTE (ENODEV)
	The counters do not count, or do not interrupt.

SEP_REASON_UNGUARDED (ENODEV)
	The kernel would not keep perf off the counters.

SEP_REASON_COLLECTION (EBUSY)
	Another collection has the counters.

SEP_REASON_KERNEL (EBUSY)
	Perf or another module has them.

SEP_REASON_ENABLED (EBUSY)
	Nobody has reserved them, but *reg* on *cpu* holds *value*.

SEP_REASON_TOO_MANY (EBUSY)
	There are SEP_MAX_COLLECTIONS (256) already.

SEP_REASON_MEDIATED (EBUSY)
	KVM hands the whole PMU to its guests, so the direct engine is not safe.

SEP_REASON_EVENT (EOPNOTSUPP)
	This engine cannot count the event at index *event*.

SEP_REASON_COUNTERS (ENOSPC)
	No counter can take *event*, or it is a second clock or switch.

SEP_REASON_PERIOD (ERANGE)
	The period of *event* is above *value*, the most that its counter takes.

SEP_REASON_LOCKDOWN (EPERM)
	The kernel is in lockdown=confidentiality.

# RINGS

There are *nr_rings* ring numbers: one for each CPU id, and a last one for records
that belong to no CPU. Read them all, since tasks and mappings are recorded on
CPUs that are not sampled too. Map ring N with *mmap*(2), MAP_SHARED, a length of
*ring_span* and an offset of N times *ring_span*. That fails with ENXIO for a CPU
that was not present at the reservation. A child does not inherit the mapping.

It begins with *struct sep_ring_control*, and the data begins at *data_offset*.

*head*, *tail*
	The bytes written and the bytes consumed. They never wrap. Load *head* with
	acquire ordering, read the records below it, then store *tail* with release
	ordering. The record at position P starts P modulo *ring_size* bytes into
	the data, and is contiguous: the mapping extends past *ring_size*. A wrong
	*tail* harms only the reader's own data.

*lost_samples*
	Samples that found the ring full, or whose overflow met a stop. Samples,
	SEP_RECORD_RUN and SEP_RECORD_WAKE may fill three quarters of a ring; the
	rest is kept for other records.

*lost_tasks*
	Other records that did not fit.

*foreign_samples*
	Samples of tasks outside the owner's pid namespace.

*throttles*, *throttled_ns*
	How often and how long sampling was throttled, having used a quarter of 10 ms.
	perf's counters have perf's limit too, and each throttling by it counts as half a tick.

*handler_cycles*
	TSC cycles spent taking samples. Those of perf's counters are not timed.

*counts*
	Each event's total on this CPU. It is exact once sampling is stopped. With
	a target on the shared engine only the sum over the CPUs is exact. It is
	divided among them in proportion to their samples, and the two times below
	are divided evenly.

*enabled_ns*, *running_ns*
	How long each event wanted a counter, and how long it had one. *counts* is
	not scaled by them. Both are 0 where they are not measured.

*poll*(2) reports POLLIN while any ring is an eighth full, or from a kernel
module's record until the next SEP_IOC_SYNC; POLLHUP after the release; and
POLLERR without a reservation.

# RECORDS

Each starts with *struct sep_record*: its *type*, an *enum sep_record_type*;
*flags*; its whole *size*, a multiple of 8; the *time*; and the task's *pid* and
*tid*. Skip types that you do not know, and whatever follows the fields that you
do. To order the records of a collection, sort them by *time*.

SEP_RECORD_SAMPLE
	A *struct sep_sample*, with the address *ip* and the index of its *event*.
	*frames* has the callers, innermost first: *nr_kernel* in the kernel, then
	*nr_user* found by frame pointers or by RULES. All are return addresses, except that the
	first user frame of a kernel sample is where the task entered the kernel.

	SEP_SAMPLE_KERNEL: *ip* is in the kernel.++
SEP_SAMPLE_IDLE: the CPU had nothing to do.++
SEP_SAMPLE_GUEST: the task was running a virtual CPU.++
SEP_SAMPLE_CUT: the stack ends before its outermost frame.++
SEP_SAMPLE_WITHHELD: the owner may not see into this task.++
SEP_SAMPLE_PREEMPTED: the task that left the CPU could have gone on.

	After the frames come these parts, each if its flag is set:

	SEP_SAMPLE_ACCESS: a *struct sep_access*, with the data's *address*, the
	*latency* in cycles and the *source* as perf encodes it; 0 where unknown.

	SEP_SAMPLE_BRANCHES: a *struct sep_branches*, whose *jumps* are *count*
	times *struct sep_jump*, the latest first and at most SEP_MAX_BRANCHES (32).
	Each has *from*, *to*, the *cycles* since the one before, and in *flags*
	SEP_JUMP_MISPREDICTED or SEP_JUMP_PREDICTED.

	SEP_SAMPLE_SCRIPTS: a *struct sep_scripts*. See RUNTIMES.

	SEP_SAMPLE_MISS: a *struct sep_miss*. See RULES.

	SEP_SAMPLE_STACK: a *struct sep_user_stack*. *data* is *size* bytes from the
	stack pointer up, as far as the thread's stack is in use, with zeroes for
	pages that are not in memory. *regs* has
	SEP_NR_REGS registers in the order of *enum sep_register*: SEP_REG_AX,
	SEP_REG_DX, SEP_REG_CX, SEP_REG_BX, SEP_REG_SI, SEP_REG_DI, SEP_REG_BP,
	SEP_REG_SP, eight from SEP_REG_R8, and SEP_REG_IP. SEP_STACK_32BIT in
	*flags* marks a 32-bit task.

SEP_RECORD_FORK, SEP_RECORD_EXEC, SEP_RECORD_NAME, SEP_RECORD_EXIT
	A *struct sep_task*, with the task's name in *comm* (SEP_COMM_LEN bytes)
	and the id of its *cgroup* in version 2 of that hierarchy.
	*parent_pid* and *parent_tid* are the creator after a fork, and the parent
	in a snapshot. After an exec the process's earlier mappings are gone.
	SEP_TASK_LAST marks an exit when all the process's threads are exiting. It
	can come more than once.

SEP_RECORD_CGROUP
	A *struct sep_task* of a thread that has moved to another cgroup. Of a
	process that moves, threads past 1024 count as one lost record.

SEP_RECORD_RUN
	The task gets the ring's CPU.

SEP_RECORD_WAKE
	A *struct sep_task* of a thread that is being woken. Its parent is the
	waker, or 0 for an interrupt.

SEP_RECORD_CODE
	A *struct sep_code*: the BPF function *name*, of *length* bytes at *start*,
	was loaded or (SEP_CODE_GONE) removed. With SEP_CODE_MODULE it is a kernel
	module, and has no range.

SEP_RECORD_MAP
	A *struct sep_map*: *length* bytes at *start*, which replace
	whatever they overlap. *path* is a file, a name such as [vdso], or empty for
	anonymous memory. A file has an *offset*, and is identified by *major*,
	*minor*, *inode* and *generation*. *mtime_low*, the low 32 bits of its
	mtime in nanoseconds, tells its versions apart. It is executable unless
	SEP_MAP_DATA is set. A move by *mremap*(2) has no record.

SEP_RECORD_LOST
	Records of tasks or mappings were lost, from its *time* until the reader
	stored a *tail* past it. A snapshot taken after that makes up for them.

SEP_RECORD_CPU
	The ring's CPU went offline or was suspended (SEP_CPU_DOWN), or resumed.

# RULES

With SEP_RESERVE_RULES the driver walks a 64-bit user stack at the sample, by
rules that the reader gives it. It copies the stack only on a *miss*: where a
rule is lacking, or cannot be followed. The reader unwinds that copy, and adds
the rules. SEP_STATE_NO_RULES in the reservation's *state_flags* says that there
is no table and every stack is copied. The cause is a kernel without usable
kprobes or, with SEP_RESERVE_FIT_RINGS, too little memory.

## Samples

With SEP_SAMPLE_WALKED the user frames begin with the task's own address, in
user mode too. A frame that is no return address has SEP_FRAME_EXACT set.

After a miss in the first half of *stack_size*, the sample has no user frames
and an ordinary copy. After a later one it has SEP_SAMPLE_WALKED and a copy of
the rest, in which only SP, BP and IP are set. SEP_STACK_RETURN says that IP is
a return address, and SEP_STACK_GUESSED that it came from SEP_RULE_POINTER.
While samples fill over half of a ring, copies are at most 1 KiB.

If the walk stopped in executable memory, *struct sep_miss* has the *address*
whose rule it used or lacked, and that address's *code*. Codes are consecutive
within a file, and the same in each process of one user that maps it. Those of other memory
belong to one address space.

## The table

Map *struct sep_rule_table* like a ring, with its own size, at the offset
*nr_rings* times *ring_span*. Wrong contents harm only the reader's own data.

*seed*
	Codes are hashed with it. Set it to a random number before sampling starts.

*epoch*
	Increment it after changing an entry, and before reusing any of *rules* or
	*words*. That empties the driver's caches.

*wake*
	If it is set, the next *struct sep_miss* clears it, and *poll*(2) reports
	POLLIN until the next SEP_IOC_SYNC.

*entries*
	A hash table of SEP_RULE_ENTRIES times *struct sep_rule_entry*. A *key* is in
	one of the SEP_RULE_PROBES entries from SEP_RULE_HASH(key) on, before any key
	of 0. Store the *value* first.

	A key is SEP_RULE_KEY(code, arrival), with an *enum sep_arrival*. For
	SEP_ARRIVAL_EXACT the CPU was at that code. For SEP_ARRIVAL_RETURN, and after
	SEP_RULE_POINTER for SEP_ARRIVAL_GUESSED, it is the byte before a return
	address. Such an entry's value is a rule.

	SEP_ARRIVAL_ANY is for a whole page of SEP_RULE_PAGE (4096) codes, which is
	tried first. The value is an index into *words*, plus a count of rows << 32.

*words*, *rules*
	SEP_RULE_WORDS and SEP_RULE_NUMBERS of them. A page has 128 words, with a bit
	for each byte at which a call ends; the walker returns to no other. Its rows
	follow, in ascending order from offset 0. Each is an offset << 16, plus an
	index into *rules*. For SEP_ARRIVAL_GUESSED only rows of generated code count.

A rule is SEP_RULE(kind and flags, bp, offset). It gives the CFA, which is the
caller's SP. The return address is below the CFA, and the caller's BP is at the
CFA plus _bp_, or unchanged if that is 0. The *enum sep_rule_kind* is:

SEP_RULE_UNKNOWN: a miss.++
SEP_RULE_SP, SEP_RULE_BP: the CFA is that register plus the offset.++
SEP_RULE_SAVED_SP: it is 8 plus the word at SP plus the offset.++
SEP_RULE_REALIGNED: it is the word at BP plus the offset, and BP is saved at BP.++
SEP_RULE_POINTER, SEP_RULE_GENERATED: the frame pointer, in a file or not.++
SEP_RULE_TRAMPOLINE: the CFA is the next multiple of 16 above SP.++
SEP_RULE_SIGNAL: SP points to a struct ucontext.++
SEP_RULE_OUTERMOST: the stack is whole.

The flag SEP_RULE_EXACT sets SEP_FRAME_EXACT in this frame. With
SEP_RULE_SWITCHES the CFA need not be above SP, and with SEP_RULE_LOSES_BP the
caller's BP is 0.

# RUNTIMES

With SEP_RESERVE_SCRIPTS the driver reads the frames of CPython, HotSpot and V8
at the sample, in the 64-bit programs that the reader has put in a table. It
reads only the memory of tasks whose stacks the owner may see.

The layouts in the table, and what a runtime's frames hold, are those of the
headers in _kernel/walk/_ of the driver's sources. They can change with each
release, so check the table's *version*.

## Samples

Such a sample has no user frames, but a *struct sep_scripts*: the *id* of its
*program*, and *count* times *struct sep_script_frame* in *frames*. There are at
most SEP_MAX_FRAMES, and they take at most a sixteenth of *ring_size*. Those
that a runtime keeps on the heap come first, and then those on the stack, each
from the innermost. Its *flags* are:

SEP_SCRIPTS_LEAF: the event has no stacks, so the frames end at the innermost
function. Only a sample in user mode has this.++
SEP_SCRIPTS_POINTERS: native frames were found by frame pointers.++
SEP_SCRIPTS_CUT: a runtime's frames could not be followed to their end.++
SEP_SCRIPTS_FULL: there was no room or time for the rest.

A frame has its *ip*, with SEP_FRAME_EXACT unless that is a return address, and
its *sp*. Its *runtime* is an *enum sep_runtime*:

SEP_RUNTIME_NATIVE
	A rule or a frame pointer has led on from it.

SEP_RUNTIME_GAP
	The native frames from here to the next frame are to be unwound from the
	sample's copy. *object* is BP, and *kind* an *enum sep_arrival*. A
	*struct sep_miss* is for the first gap. With SEP_SAMPLE_WALKED the copy
	begins there, and otherwise at the sample.

SEP_RUNTIME_CPYTHON, SEP_RUNTIME_HOTSPOT, SEP_RUNTIME_V8
	*object* is where the frame's code is described, *position* is within that
	code, and *check* tells it from whatever has that address at another time.
	*kind* and *extra* are the runtime's. SEP_SCRIPT_FUNCTION in *flags* marks a
	script's function, as against a stub. CPython's frames are on the heap:
	their *sp* is an address in the evaluator's frame, or 0.

## The table

Map *struct sep_script_table* like a ring, with its own size, at the offset
(*nr_rings* + 1) times *ring_span*. Wrong contents harm only the reader's own
data.

*count*
	The number of programs. Samples look at the table from the first
	SEP_IOC_SYNC at which it is not 0.

*files*
	4096 bits. A new mapping of a file's code wakes the reader if the bit for
	its *inode*, modulo 4096, is set.

*keys*, *programs*
	A program's key is SEP_SCRIPT_KEY(startstack, startcode, endcode), of those
	fields of _/proc/PID/stat_, so it also serves the processes that it forks.
	*keys* has SEP_SCRIPT_BUCKETS buckets of SEP_SCRIPT_WAYS. The bucket
	SEP_SCRIPT_BUCKET(key) holds, before its first 0, the key less an index into
	*programs*, which are SEP_SCRIPT_PROGRAMS times *struct sep_script_program*.
	Each has an *id*, a *heap_runtime* with its *heap_layout*, and a
	*stack_runtime* with its *stack_layout*. Store the key last.

*known*, *wake*
	*known* has SEP_SCRIPT_BITS bits. A frame is new unless the bit
	SEP_SCRIPT_BIT(salt, object, check) is set, where *salt* is from its
	*struct sep_scripts*. If *wake* is set, a new frame clears it, and
	*poll*(2) reports POLLIN until the next SEP_IOC_SYNC. The reader can then
	read the frame's names while they exist. SEP_SCRIPT_MIX() is the hash of
	both macros.

# EXAMPLES

_share/doc/sep/examples/collect.c_, below the prefix of the installation,
reserves, collects and reads the rings with this header alone.

# SEE ALSO

*sep*(1), *sepreg*(8), *sep-tb7*(5), *perf_event_open*(2)
