// SPDX-License-Identifier: GPL-2.0
#include "collect/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/log.h"
#include "collect/local_host.h"
#include "events/x86_cpuid.h"
#include "machine/threads.h"

int segment_memory(struct error *err)
{
	int fd = memfd_create("sep", MFD_CLOEXEC);

	if (fd < 0)
		error_set(err, STATUS_FAILED, "cannot keep samples in memory: %s. Raise 'ulimit -n'.",
			  strerror(errno));
	return fd;
}

int file_copy(int fd, uint64_t *offset, uint64_t size, int out)
{
	char buffer[1 << 16];

	while (*offset < size) {
		ssize_t done = pread(fd, buffer, MIN(size - *offset, sizeof(buffer)),
				     (off_t)*offset);

		if (done > 0)
			done = write(out, buffer, (size_t)done);
		if (done <= 0)
			return done ? errno : ENODATA;
		*offset += (uint64_t)done;
	}
	return 0;
}

static const char *stack_method(const struct request *request, const struct source *source)
{
	if (request->stacks != STACKS_DWARF)
		return NULL;
	if (!source->rules)
		return "copy";
	return source->driver_engine ? "driver" : "bpf";
}

static struct recorder *open_recorder(const struct segment *segment, struct error *err)
{
	const struct request *request = segment->request;
	struct source *source = segment->source;
	struct tb7_cpu __autofree *cpus = xcalloc(cpumask_count(&request->cpus), sizeof(*cpus));
	struct recorder_event events[EVENTS_MAX];
	struct recorder *recorder;
	struct recorder_setup setup = {
		.run = {
			.target_pid = (uint32_t)pids_first(&source->targets),
			.engine = source->engine,
			.engine_reason = source->reason,
			.stacks = stacks_name(request->stacks),
			.analysis = request->analysis,
			.metrics = request->metric_names,
			.tsc_khz = source->nominal_khz,
			.target_cgroup = request->cgroup,
			.stack_method = stack_method(request, source),
			.copy_reason = source->copy_reason,
		},
		.start_time = segment->start,
		.events = events,
		.nr_events = source->events.count,
		.cpus = cpus,
		.command = request->command,
		.rank = job_rank_of_self(),
		.launched = (uint32_t)segment->launched,
		.has_successor = request->delivery.ring_ns,
		.sink = segment->sink.row ? &segment->sink : NULL,
		.rules = segment->rules,
		.scripts = segment->scripts,
		.kernel_symbol = source->kernel_symbol,
		.context = source,
	};

	for (unsigned int i = 0; i < source->events.count; i++) {
		const struct event *event = &source->events.events[i];

		events[i] = (struct recorder_event){ event->name, event->spec, event->group };
		if (event->counted_only)
			events[i].event.period = 0;
	}
	for_each_cpu(cpu, &request->cpus)
		cpus[setup.nr_cpus++] = (struct tb7_cpu){ cpu, core_of_cpu(cpu) };
	recorder = local_recorder_open(segment->fd, setup, err);
	/* This tells a rank without samples from one whose file is missing. */
	if (recorder && setup.rank.is_rank && setup.launched)
		recorder_row(recorder, TB7_PROCESSES, &(struct tb7_process){
			(uint32_t)getpid(), 0, "sep", NULL, setup.rank.rank + 1, setup.rank.size,
			setup.rank.job });
	return recorder;
}

int segment_open(struct segment *segment, int file, uint64_t time, struct error *err)
{
	if (file >= 0)
		segment->fd = fcntl(file, F_DUPFD_CLOEXEC, 0);
	else
		segment->fd = segment->sink.row ? -1 : segment_memory(err);
	if (segment->fd < 0 && !segment->sink.row)
		return file < 0 ? -1 : error_set(err, STATUS_FAILED,
						 "cannot write the result file: too many open files. Raise 'ulimit -n'.");
	segment->start = time;
	segment->end = time;
	segment->recorder = open_recorder(segment, err);
	if (segment->recorder)
		return 0;
	close(segment->fd);
	return -1;
}

static int held_file(void *context, uint32_t module)
{
	const struct segment *segment = context;

	return dsos_held(&recorder_machine(segment->recorder)->dsos, module);
}

static bool kernel_symbol(void *context, struct sep_symbol *symbol)
{
	const struct segment *segment = context;

	return segment->source->kernel_symbol(segment->source, symbol);
}

struct symbolizer segment_symbolizer(struct segment *segment)
{
	return (struct symbolizer){
		.held_file = held_file,
		.kernel_symbol = segment->source->kernel_symbol ? kernel_symbol : NULL,
		.search_dirs = segment->request->search_dirs,
		.context = segment,
	};
}

int segment_refuse_write(int errnum, struct error *err)
{
	return error_set(err, STATUS_FAILED,
			 "cannot write the result file: %s. Make room, or name another place.",
			 strerror(errnum));
}

pid_t segment_fork(struct error *err)
{
	pid_t parent = getpid(), child = fork();

	if (child < 0)
		return error_set(err, STATUS_FAILED,
				 "cannot start a process to look up names: %s. Check 'ulimit -u'.",
				 strerror(errno));
	if (child)
		return child;
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(STATUS_FAILED);
	log_set_quiet(true);
	return 0;
}

int segment_redirect(const struct segment *segment, int out, struct error *err)
{
	return dup3(out, segment->fd, O_CLOEXEC) < 0 ? segment_refuse_write(errno, err) : 0;
}

void segment_close(struct segment *segment)
{
	if (segment->recorder) {
		recorder_free(segment->recorder);
		close(segment->fd);
	}
	segment->recorder = NULL;
}
