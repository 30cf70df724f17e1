// SPDX-License-Identifier: GPL-2.0
#include "runtime/script_process.h"

#include <errno.h>
#include <sys/param.h>

#include "symbols/mapped_path.h"

#define CREDIT_NS	((int64_t)(250 * NSEC_PER_MSEC))
/* With so many failures in a row, a process counts as garbled. */
#define MANY_FAILURES	64

void script_process_forget(struct script_process *process)
{
	for (int i = 0; i < NR_SCRIPT_PLACES; i++) {
		if (process->caches[i])
			process->program->runtimes[i].ops->free_cache(process->caches[i]);
		process->caches[i] = NULL;
	}
}

const struct script_ops *script_process_ops(const struct script_process *process,
					    enum sep_runtime runtime)
{
	const struct script_runtime *found = &process->program->runtimes[script_place_of(runtime)];

	return found->state && found->ops->runtime == runtime ? found->ops : NULL;
}

/* False if it is used up. */
static bool renew_credit(struct credit *credit, uint64_t now)
{
	int64_t earned = credit->time ? (int64_t)(now - credit->time) / 4 : CREDIT_NS;

	credit->left = MIN(credit->left + earned, CREDIT_NS);
	credit->time = now;
	return credit->left >= 0;
}

/* By now the pid can be that of another program, whose memory must stay out of the result. */
static void open_memory(struct script_process *process)
{
	process->has_own_root |= mount_root_differs(process->pid);
	process->fd = memory_open((pid_t)process->pid);
	if (process->fd < 0 && errno == EMFILE)
		return;
	process->is_gone = process->fd < 0 ||
			   !script_program_runs_in(process->program, process->pid);
	if (process->is_gone)
		close_fd(&process->fd);
}

struct reading {
	uint64_t began, worked;
};

static bool begin_reading(struct script_process *process, struct reading *reading)
{
	struct script_reader *reader = process->reader;
	uint64_t began = monotonic_ns();

	if (!renew_credit(&process->credit, began) ||
	    (!renew_credit(&reader->failures, began) && process->nr_failures >= MANY_FAILURES))
		return false;
	*reading = (struct reading){ began, cpu_time_ns() };
	reader->has_read = true;
	if (process->fd < 0 && !process->is_gone)
		open_memory(process);
	memory_begin(&reader->memory, process->fd);
	return true;
}

/* Returns the time that it took. */
static int64_t end_reading(struct script_process *process, struct reading reading)
{
	/* A wait counts for little, since we may just have been preempted. */
	int64_t took = MAX((int64_t)(cpu_time_ns() - reading.worked),
			   MIN((int64_t)(monotonic_ns() - reading.began), CREDIT_NS / 10));

	/* Half of the descriptors are left for files. */
	if (process->fd >= process->reader->fd_limit / 2)
		close_fd(&process->fd);
	process->credit.left -= took;
	return took;
}

bool script_describe(struct script_process *process, const struct sep_script_frame *frame,
		     struct script_names *names)
{
	struct script_reader *reader = process->reader;
	enum script_place place = script_place_of(frame->runtime);
	const struct script_runtime *runtime = &process->program->runtimes[place];
	struct reading reading;
	int64_t took;
	bool named;

	if (!begin_reading(process, &reading))
		return false;
	names->is_compiled = false;
	names->stub = NULL;
	names->count = 0;
	named = runtime->ops->describe(runtime->state, &process->caches[place], &reader->memory,
				       frame, names);
	took = end_reading(process, reading);
	reader->failures.left -= named ? 0 : took;
	process->nr_failures = named ? 0 : MIN(process->nr_failures + 1, MANY_FAILURES);
	return named;
}

struct code_copy script_copy_code(struct script_process *process,
				  const struct sep_script_frame *frame)
{
	enum script_place place = script_place_of(frame->runtime);
	const struct script_runtime *runtime = &process->program->runtimes[place];
	struct code_copy copy = {};
	struct reading reading;

	if (!process->caches[place] || !begin_reading(process, &reading))
		return copy;
	copy = runtime->ops->copy_code(runtime->state, process->caches[place],
				       &process->reader->memory, frame);
	end_reading(process, reading);
	return copy;
}

void script_place(const struct script_process *process, struct sep_script_frame *frames,
		  size_t count, const struct native_frame *natives, size_t nr_natives)
{
	const struct script_runtime *runtime = &process->program->runtimes[ON_HEAP];

	if (runtime->state && runtime->ops->place)
		runtime->ops->place(runtime->state, frames, count, natives, nr_natives);
}
