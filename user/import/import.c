// SPDX-License-Identifier: GPL-2.0
#include "import/import.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "base/cpumask.h"
#include "base/log.h"
#include "base/text.h"
#include "import/feed.h"
#include "import/perf_maps.h"
#include "import/x86_regs.h"
#include "machine/threads.h"
#include "profile/symbolize.h"

struct import {
	const struct perfdata_input *input;
	struct perfdata_request request;
	struct perfdata_survey survey;
	struct recorder_event events[TB7_MAX_EVENTS];
	int nr_events;
	struct recorder *recorder;
	int fd;
};

static int check(const struct import *import, struct error *err)
{
	const struct perfdata_survey *survey = &import->survey;
	const struct perfdata_header *header = &survey->header;
	const char *machine = header->texts[FEATURE_MACHINE], *path = import->input->path;

	if (machine && strcmp(machine, PERFDATA_MACHINE) != 0)
		return error_set(err, STATUS_FAILED,
				 "%s was recorded on %s, and sep reads recordings of %s. Use 'perf report' for this one.",
				 quoted(path), quoted(machine), PERFDATA_MACHINE);
	if (header->needs_folder && !import->input->is_folder)
		return error_set(err, STATUS_FAILED,
				 "%s is one file of a recording that 'perf record --threads' made. Name its whole folder.",
				 quoted(path));
	if (header->events.too_many || import->nr_events < 0)
		return error_set(err, STATUS_FAILED,
				 "%s has too many events: sep reads up to %u, of which %u may have samples. Record fewer at a time.",
				 quoted(path), PERFDATA_MAX_EVENTS, TB7_MAX_EVENTS);
	if (survey->ending == PERFDATA_TOO_PACKED)
		return error_set(err, STATUS_FAILED,
				 "%s unpacks to over %d times its size, which is past sep's limit. If it is sound, unpack it with 'perf inject -i FILE -o NEW'.",
				 quoted(path), PERFDATA_MAX_RATIO);
	if (survey->is_too_large)
		return error_set(err, STATUS_FAILED,
				 "%s has over 4 GiB of deferred stacks, which is past sep's limit. Record it in parts, with --switch-output.",
				 quoted(path));
	if (survey->has_counts && !survey->nr_samples)
		return error_set(err, STATUS_FAILED,
				 "%s has the counts of 'perf stat record', and no samples. Read it with 'perf stat report', or count with 'sep -count'.",
				 quoted(path));
	if (survey->has_trace && !survey->nr_samples)
		return error_set(err, STATUS_FAILED,
				 "%s has a hardware trace, such as Intel PT's, and no samples. Make samples of it with 'perf inject --itrace=i100usg --strip -i FILE -o NEW'.",
				 quoted(path));
	if (!import->nr_events)
		return error_set(err, STATUS_FAILED,
				 "%s names no event that was sampled: perf record failed, or the file was cut at its start. Record again.",
				 quoted(path));
	return 0;
}

static void identify(struct import *import)
{
	struct perfdata_survey *survey = &import->survey;
	struct perfdata_binaries *binaries = &survey->binaries;
	const struct perfdata_input *input = import->input;
	struct perfdata_dating *dating = &binaries->dating;

	*dating = (struct perfdata_dating){ survey->header.clocks, survey->header.clocks.wall_time,
					    survey->start_time, input->btime, input->mtime };
	if (!dating->is_exact)
		dating->clocks = (struct clock_pair){ survey->end_time, input->mtime };
	binaries->search_dirs = import->request.search_dirs;
	binaries->is_foreign = perfdata_is_foreign(&survey->header);
	perfdata_binaries_take_ids(binaries, &survey->header);
	perfdata_kernel_identify(&survey->kernel, &survey->header, binaries);
	binaries->is_of_this_kernel = survey->kernel.is_running;
	if (input->is_folder)
		survey->kernel.own_list = concat(input->path, "/kcore_dir/kallsyms", NULL);
}

static int open_binary(void *context, const struct binary_identity *identity,
		       char build_id[BUILD_ID_SIZE])
{
	struct perfdata_survey *survey = context;

	return perfdata_binaries_open(&survey->binaries, identity, build_id);
}

static uint32_t find_kernel_module(void *context, struct tb7_writer *writer, uint64_t address)
{
	struct perfdata_survey *survey = context;

	return perfdata_kernel_module(&survey->kernel, writer, address);
}

static const char *find_cgroup(void *context, uint64_t id)
{
	const struct perfdata_survey *survey = context;

	return bytes_text(perfdata_store_find(&survey->cgroups, id, 0), 0);
}

TAGGED_ARRAY(cpu_rows, struct tb7_cpu);

static struct cpu_rows list_cpus(const struct perfdata_survey *survey)
{
	struct cpu_rows rows = {};
	struct cpumask mask;

	for (size_t cpu = 0; cpu < survey->cpus.count; cpu++) {
		if (survey->cpus.items[cpu].is_sampled)
			*array_push(&rows) = (struct tb7_cpu){ .cpu = cpu };
	}
	array_for_each(type, &survey->header.core_types) {
		if (!cpumask_parse(&mask, type->cpus))
			continue;
		array_for_each(row, &rows) {
			if (cpumask_has(&mask, (unsigned int)row->cpu))
				row->core = type->name;
		}
	}
	return rows;
}

static int open_recorder(struct import *import, const struct recording_ops *ops, struct error *err)
{
	const struct perfdata_survey *survey = &import->survey;
	const struct perfdata_header *header = &survey->header;
	char __autofree **command = xcalloc(header->command.count + 1, sizeof(*command));
	const char *stacks = perfdata_events_stacks(&header->events);
	const char *version = header->texts[FEATURE_VERSION];
	char __autofree *reason = version && *version ? concat("version ", version, NULL) : NULL;
	struct cpu_rows __autofree cpus = list_cpus(survey);

	for (size_t i = 0; i < header->command.count; i++)
		command[i] = header->command.items[i];
	import->recorder = recorder_open(import->fd, &(struct recorder_setup){
		.run = {
			.target_pid = survey->target_pid,
			.host = header->texts[FEATURE_HOST],
			.kernel = header->texts[FEATURE_KERNEL],
			.machine = PERFDATA_MACHINE,
			.cpu = header->texts[FEATURE_CPU],
			.engine = TB7_ENGINE_PERF,
			.engine_reason = reason,
			.stacks = stacks,
			.stack_method = strcmp(stacks, "dwarf") ? NULL : "copy",
		},
		.start_time = survey->start_time,
		.clocks = survey->binaries.dating.clocks,
		.events = import->events,
		.nr_events = (unsigned int)import->nr_events,
		.cpus = cpus.items,
		.nr_cpus = (unsigned int)cpus.count,
		.command = command,
		.is_transient = import->request.names_only,
		.kernel_build_id = survey->kernel.build_id,
		.recording = ops,
	}, err);
	return import->recorder ? 0 : -1;
}

static bool is_incomplete(const struct perfdata_survey *survey)
{
	return survey->ending || survey->header.is_unfinished || survey->header.is_cut;
}

static void add_notices(struct import *import)
{
	const struct perfdata_survey *survey = &import->survey;

	if (survey->ending == PERFDATA_DAMAGED)
		recorder_notice(import->recorder, "incomplete",
				"the perf.data file has a damaged record, and is read up to there. Copy or record it again.");
	else if (survey->header.is_unfinished)
		recorder_notice(import->recorder, "incomplete",
				"the perf.data file is incomplete: perf record is still running, or was killed. It is read up to its last whole record, and has no list of build IDs. Ctrl-C lets perf finish a file.");
	else if (is_incomplete(survey))
		recorder_notice(import->recorder, "incomplete",
				"the perf.data file was cut short, and is read up to its last whole record. Copy or record it again.");
	if (survey->nr_unreadable) {
		char __autofree *text = NULL;

		text_append(&text, "",
			    "left out %lu of the perf.data file's samples, which are malformed or of no event that it names. Copy or record it again.",
			    survey->nr_unreadable);
		recorder_notice(import->recorder, "unread_samples", text);
	}
	if (survey->has_trace)
		recorder_notice(import->recorder, "unread_trace",
				"the perf.data file also has a hardware trace, which is left out. 'perf inject --itrace' makes samples of it.");
}

static int held_file(void *context, uint32_t module)
{
	return dsos_held(context, module);
}

static int symbolize(void *context, struct tb7_writer *writer, struct error *err)
{
	struct import *import = context;
	const struct perfdata_binaries *binaries = &import->survey.binaries;
	const struct dsos *dsos = &recorder_machine(import->recorder)->dsos;
	struct profile *profile = profile_load_for_symbolizing(import->fd, "the result", err);
	struct symbol_rows rows;

	if (!profile)
		return -1;
	symbolize_again(profile, writer, &(struct symbolizer){
		.late = true, .held_file = held_file, .search_dirs = binaries->search_dirs,
		.names_only = import->request.names_only, .context = (void *)dsos });
	symbol_rows_init(&rows, profile, writer);
	perfdata_kernel_symbolize(&import->survey.kernel, &rows, binaries->search_dirs);
	perfdata_perf_maps_symbolize(binaries, dsos, &rows);
	symbol_rows_free(&rows);
	profile_free(profile);
	return 0;
}

/* 'perf record -a sleep 5' is perf's way to say how long, and diff allows for that. */
static const char *end_cause(const struct perfdata_survey *survey)
{
	size_t count = survey->header.command.count;

	if (is_incomplete(survey))
		return TB7_CAUSE_CUT;
	return count > 2 && !strcmp(basename(survey->header.command.items[count - 2]), "sleep") ?
	       "duration" : "perf";
}

static int record(struct import *import, struct error *err)
{
	struct perfdata_survey *survey = &import->survey;
	const struct recording_ops ops = { open_binary, find_kernel_module, find_cgroup, survey };
	int result;

	if (open_recorder(import, &ops, err))
		return -1;
	add_notices(import);
	perfdata_feed(survey, import->events, (size_t)import->nr_events, import->recorder);
	for (unsigned int cpu = 0; cpu < survey->cpus.count; cpu++)
		recorder_totals(import->recorder, cpu,
				&(struct recorder_totals){ .row = survey->cpus.items[cpu].totals });
	result = recorder_finish(import->recorder, &(struct recorder_end){
		survey->end_time, end_cause(survey), true, symbolize, import, 0, 0 }, err);
	recorder_free(import->recorder);
	return result;
}

int perfdata_import(const struct perfdata_input *input, struct perfdata_request request, int fd,
		    struct error *err)
{
	struct import __autofree *import = xcalloc(1, sizeof(*import));
	struct perfdata_survey *survey = &import->survey;
	int failed = perfdata_header_read(&survey->header, input, err);

	import->input = input;
	import->request = request;
	import->fd = fd;
	if (!failed) {
		perfdata_survey_run(survey, input);
		import->nr_events = perfdata_events_list(&survey->header.events, import->events);
		log_debug("%s has %" PRIu64 " samples of %zu events, and %zu build IDs",
			  input->path, survey->nr_samples, survey->header.events.all.count,
			  survey->header.build_ids.count);
		failed = check(import, err);
	}
	if (!failed) {
		identify(import);
		failed = record(import, err);
	}
	perfdata_survey_free(survey);
	return failed;
}

int perfdata_convert(int from, const char *path, struct perfdata_request request, struct error *err)
{
	int fd = memfd_create("imported.tb7", MFD_CLOEXEC);
	struct perfdata_input input;

	if (fd < 0)
		return error_set(err, STATUS_FAILED, "cannot make room to read %s: %s.",
				 quoted(path), strerror(errno));
	raise_file_limit();
	if (perfdata_map(&input, from, path, err) || perfdata_import(&input, request, fd, err))
		close_fd(&fd);
	perfdata_unmap(&input);
	return fd;
}
