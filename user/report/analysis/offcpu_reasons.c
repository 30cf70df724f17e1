// SPDX-License-Identifier: GPL-2.0
/* Tells from the functions in its stack why a thread was off the CPU. */
#include "report/analysis/offcpu_totals.h"

#include <fnmatch.h>
#include <stdio.h>

/* Frames further out than this say where the thread is, not what it waits for. */
#define USER_DEPTH 8
#define RUNTIME_DEPTH 16

/* What a function can match besides an enum reason. */
enum {
	MATCH_FUTEX = NR_REASONS,	/* locks and conditions look alike to the kernel */
	MATCH_NONE,
};

const struct reason_name reason_names[NR_REASONS] = {
	[REASON_LOCK] = { "lock", "Lock" },
	[REASON_CONDITION] = { "condition", "Condition" },
	[REASON_IO] = { "io", "I/O" },
	[REASON_SLEEP] = { "sleep", "Sleep" },
	[REASON_RUN_QUEUE] = { "run_queue", "Run queue" },
	[REASON_OTHER] = { "other", "Other" },
};

struct rule {
	int match;
	const char *patterns;	/* of mangled symbols, separated by spaces */
};

/* The innermost function that matches decides. */
static const struct rule kernel_rules[] = {
	{ REASON_LOCK, "futex_lock_pi* __mutex_lock* mutex_lock* rwsem_down_* down_read*" },
	{ REASON_LOCK, "down_write* __down* rt_mutex_* rtlock_* percpu_rwsem_wait* locks_lock_*" },
	{ REASON_LOCK, "flock_lock_* fcntl_setlk* do_lock_file_wait* *sys_flock *semtimedop*" },
	{ MATCH_FUTEX, "futex_* __futex_wait* do_futex*" },
	{ REASON_SLEEP, "*nanosleep* msleep* usleep_range* *sys_pause *sigsuspend*" },
	{ REASON_CONDITION, "do_wait* kernel_wait* *sigtimedwait* *sys_vfork kernel_clone*" },
	{ REASON_CONDITION, "eventfd_read* do_msgrcv*" },
	{ REASON_IO, "io_schedule* folio_wait_* wait_on_page_* *pipe_read* *pipe_write*" },
	{ REASON_IO, "fifo_open* ep_poll* do_epoll_wait* do_select* do_poll* do_sys_poll*" },
	{ REASON_IO, "sk_wait_* sk_stream_* sock_* inet_* unix_* tcp_* __sys_accept*" },
	{ REASON_IO, "__sys_connect* __sys_recv* __sys_send* n_tty_* io_cqring_wait*" },
	{ REASON_IO, "*io_uring_enter *io_getevents* jbd2_* rpc_wait_* nfs_* fuse_* vfs_*" },
	{ REASON_IO, "ksys_read* ksys_write* *fsync* do_splice* filemap_* do_swap_page*" },
	{}
};

static const struct rule user_rules[] = {
	{ REASON_CONDITION, "*pthread_cond_* *pthread_*join* *pthread_barrier_* *sem_*wait*" },
	{ REASON_CONDITION, "cnd_* thrd_join *condition_variable* *Condvar* *6thread4join*" },
	{ REASON_CONDITION, "*Parker* *__atomic_futex_unsigned* gomp_*barrier* runtime.notesleep" },
	{ REASON_CONDITION, "runtime.notetsleep* *3std6thread*4park* *3std6thread*park_timeout*" },
	{ REASON_LOCK, "*pthread_mutex_* *pthread_rwlock_* *lll_lock_wait* *pthread_once*" },
	{ REASON_LOCK, "mtx_*lock *lock_contended* *read_contended* *write_contended*" },
	{ REASON_LOCK, "runtime.lock2 flock lockf*" },
	{ REASON_SLEEP, "*nanosleep* sleep usleep pause sigsuspend thrd_sleep" },
	{ REASON_CONDITION, "wait wait[34] waitpid waitid __wait4* sigwait* sigtimedwait" },
	{ REASON_IO, "read readv write writev pread* pwrite* *libc_read *libc_write __read*" },
	{ REASON_IO, "__write* recv recvfrom recvm*sg send sendto sendm*sg sendfile* accept" },
	{ REASON_IO, "accept4 connect poll ppoll __poll select pselect __select epoll_*wait*" },
	{ REASON_IO, "fsync fdatasync" },
	{}
};

static const struct rule java_rules[] = {
	{ REASON_CONDITION, "JVM_MonitorWait java.lang.Object.wait* *$ConditionObject.await*" },
	{ REASON_LOCK, "*ObjectMonitor*[eE]nter* *Runtime*monitorenter* *monitor_locking*" },
	{ REASON_LOCK, "java.util.concurrent.locks.*Lock.lock*" },
	{ REASON_LOCK, "java.util.concurrent.locks.*Lock.tryLock" },
	{ REASON_LOCK, "java.util.concurrent.locks.StampedLock.*" },
	{ REASON_SLEEP, "JVM_Sleep* java.lang.Thread.sleep*" },
	{}
};

static bool matches(const char *patterns, const char *name)
{
	while (*patterns) {
		size_t length = strcspn(patterns, " ");
		char pattern[64];

		snprintf(pattern, sizeof(pattern), "%.*s", (int)length, patterns);
		if (!fnmatch(pattern, name, 0))
			return true;
		patterns += length + (patterns[length] == ' ');
	}
	return false;
}

static bool in_runtime(const struct profile *profile, const struct stack_entry *entry)
{
	return !profile_is_script(profile, entry->function) &&
	       matches("libc.so* libc-* libpthread* ld-* libstdc++* libc++* libgomp* [[]vdso*",
		       profile_function_module(profile, entry->function));
}

static int match_rules(uint8_t *cache, const struct profile *profile,
		       const struct stack_entry *entry)
{
	const char *symbol = profile->functions.items[entry->function].symbol;
	const struct rule *rule = location_in_kernel(profile, entry->location) ? kernel_rules :
										 user_rules;
	uint8_t *known = &cache[entry->function];

	if (profile_is_script(profile, entry->function))
		return MATCH_NONE;
	if (!*known) {
		while (rule->patterns && !(symbol && matches(rule->patterns, symbol)))
			rule++;
		*known = (uint8_t)(1 + (rule->patterns ? rule->match : MATCH_NONE));
	}
	return *known - 1;
}

static bool is_unnamed_runtime(const struct profile *profile, const struct stack_entry *entry)
{
	const char *symbol = profile->functions.items[entry->function].symbol;

	return (!symbol || !*symbol || strstr(symbol, "+0x")) && in_runtime(profile, entry);
}

static bool is_called(const struct profile *profile, const struct stack_entry *entry,
		      const char *patterns)
{
	return matches(patterns, profile->functions.items[entry->function].symbol ?: "");
}

static bool in_module(const struct profile *profile, const struct stack_entry *entry,
		      const char *patterns)
{
	uint32_t object = profile->functions.items[entry->function].object;

	return matches(patterns, profile->objects.items[object].path);
}

static bool in_python(const struct profile *profile, const struct stack_entry *entry)
{
	return matches("python3* libpython3*", profile_function_module(profile, entry->function)) &&
	       !profile_is_script(profile, entry->function) && !is_called(profile, entry, "py::*");
}

/* The first frame outside the kernel and the C library, or the end. */
static const struct stack_entry *first_caller(const struct profile *profile,
					      const struct stack *stack)
{
	const struct stack_entry *entry = stack->entries.items, *end = entry + stack->entries.count;

	while (entry < end &&
	       (location_in_kernel(profile, entry->location) || in_runtime(profile, entry)))
		entry++;
	return entry;
}

/* A stripped Python has no name for take_gil(), but little else there uses a condition variable. */
static bool awaits_gil(const struct profile *profile, const struct stack *stack)
{
	const struct stack_entry *caller = first_caller(profile, stack);

	return caller > stack->entries.items &&
	       caller < stack->entries.items + stack->entries.count && in_python(profile, caller) &&
	       profile->functions.items[caller->function].nameless &&
	       is_called(profile, caller - 1, "*pthread_cond_timedwait*");
}

/* Whether the Python function at @entry takes a lock in order to wait for another thread. */
static bool waits_by_lock(const struct profile *profile, const struct stack_entry *entry)
{
	if (!profile_is_script(profile, entry->function))
		return is_called(profile, entry, "*/threading.py");
	return in_module(profile, entry, "*/threading.py */concurrent/futures/thread.py") &&
	       !is_called(profile, entry, "*__enter__");
}

/*
 * Python builds its locks on condition variables and semaphores, and its own conditions on those
 * locks. Only the name of the Python function that acquires one tells the two apart.
 */
static bool is_python_lock(const struct profile *profile, const struct stack *stack)
{
	const struct stack_entry *entry = stack->entries.items, *end = entry + stack->entries.count;
	bool acquiring = false;

	while (entry < end && location_in_kernel(profile, entry->location))
		entry++;
	for (int depth = 0; depth < RUNTIME_DEPTH && entry < end; depth++, entry++) {
		if (profile_is_script(profile, entry->function) ||
		    is_called(profile, entry, "py::*"))
			return acquiring && !waits_by_lock(profile, entry);
		if (is_called(profile, entry, "take_gil* PyEval_RestoreThread"))
			return true;
		if (is_called(profile, entry, "_queue_SimpleQueue_get*"))
			return false;
		acquiring |= is_called(profile, entry, "lock_PyThread_acquire* rlock_acquire*") ||
			     is_called(profile, entry, "PyThread_acquire_lock* _PyMutex_Lock*");
	}
	return false;
}

/* HotSpot parks a thread on a condition variable, whatever it waits for. */
static enum reason reason_in_java(const struct profile *profile, const struct stack *stack)
{
	const struct stack_entry *entry = first_caller(profile, stack);
	const struct stack_entry *end = stack->entries.items + stack->entries.count;

	if (entry == end || !in_module(profile, entry, "*/libjvm.so"))
		return REASON_CONDITION;
	for (int depth = 0; depth < RUNTIME_DEPTH && entry < end; depth++, entry++) {
		for (const struct rule *rule = java_rules; rule->patterns; rule++) {
			if (is_called(profile, entry, rule->patterns))
				return (enum reason)rule->match;
		}
	}
	return REASON_CONDITION;
}

static enum reason reason_by_rules(uint8_t *cache, const struct profile *profile,
				   const struct stack *stack)
{
	const struct stack_entry *entry = stack->entries.items, *end = entry + stack->entries.count;
	int kernel = MATCH_NONE;

	for (; entry < end && location_in_kernel(profile, entry->location); entry++)
		if (kernel == MATCH_NONE)
			kernel = match_rules(cache, profile, entry);
	if (kernel < NR_REASONS)
		return kernel;
	for (int depth = 0; depth < USER_DEPTH && entry + depth < end; depth++) {
		int match = match_rules(cache, profile, entry + depth);

		if (match < (kernel == MATCH_FUTEX ? REASON_IO : NR_REASONS))
			return match;
	}
	if (kernel != MATCH_FUTEX)
		return REASON_OTHER;
	/* In a stripped glibc, locks keep a named frame; pthread_join() and sem_wait() do not. */
	if (end - entry >= 2 && is_unnamed_runtime(profile, entry) &&
	    is_unnamed_runtime(profile, entry + 1))
		return REASON_CONDITION;
	return REASON_LOCK;
}

enum reason reason_of_stack(uint8_t *cache, const struct profile *profile,
			    const struct stack *stack)
{
	enum reason reason = reason_by_rules(cache, profile, stack);

	if (reason != REASON_CONDITION)
		return reason;
	if (awaits_gil(profile, stack) || is_python_lock(profile, stack))
		return REASON_LOCK;
	return reason_in_java(profile, stack);
}

static bool in_script_library(const struct profile *profile, const struct stack_entry *entry)
{
	return in_module(profile, entry, "*/lib/python3*/threading.py */lib/python3*/queue.py") ||
	       in_module(profile, entry, "*/lib/python3*/selectors.py */lib/python3*/socket.py") ||
	       in_module(profile, entry, "*/lib/python3*/ssl.py */lib/python3*/subprocess.py") ||
	       in_module(profile, entry, "*/lib/python3*/concurrent/futures/* node:* [[]*]") ||
	       is_called(profile, entry, "java.* jdk.* sun.*");
}

/* The standard libraries that are part of a program: those of C++, Go, Python and Rust. */
static bool in_library(struct profile *profile, const struct stack_entry *entry)
{
	return is_called(profile, entry, "_ZNSt* _ZNKSt* _ZSt* runtime.* runtime/* syscall.*") ||
	       is_called(profile, entry, "internal/* os.* py::*/threading.py py::*/queue.py") ||
	       matches("std::* <std::* core::* <core::* alloc::* <alloc::*",
		       profile_function_name(profile, entry->function));
}

static bool has_python_names(const struct profile *profile, const struct stack *stack)
{
	array_for_each(entry, &stack->entries)
		if (is_called(profile, entry, "py::*"))
			return true;
	return false;
}

/* The innermost script function outside the standard library, or else within it; or NULL. */
static const struct stack_entry *own_script(const struct profile *profile,
					    const struct stack *stack)
{
	const struct stack_entry *library = NULL;

	array_for_each(entry, &stack->entries) {
		uint32_t module = profile->locations.items[entry->location].module;

		if (!module_is_script(&profile->modules.items[module]))
			continue;
		if (!in_script_library(profile, entry))
			return entry;
		library = library ?: entry;
	}
	return library;
}

const struct stack_entry *stack_own_entry(struct profile *profile, const struct stack *stack)
{
	const struct stack_entry *first = stack->entries.items, *end = first + stack->entries.count;
	const struct stack_entry *library = NULL, *user = NULL, *kernel = NULL;
	const struct stack_entry *script = own_script(profile, stack);
	bool python = has_python_names(profile, stack);

	if (script)
		return script;
	for (const struct stack_entry *entry = first; entry < end; entry++) {
		const char *symbol = profile->functions.items[entry->function].symbol;

		if (location_in_kernel(profile, entry->location)) {
			if (!kernel && symbol &&
			    !matches("*schedule* *trace* perf_* sep_*", symbol))
				kernel = entry;
		} else if (!in_runtime(profile, entry)) {
			if (!in_library(profile, entry) && !(python && in_python(profile, entry)))
				return entry;
			library = library ?: entry;
		} else if (!user || is_unnamed_runtime(profile, user)) {
			user = entry;
		}
	}
	return library ?: user ?: kernel ?: first;
}
