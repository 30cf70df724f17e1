// SPDX-License-Identifier: GPL-2.0
#include "export/perf_header.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/idmap.h"
#include "base/text.h"
#include "export/perf_replay.h"

#define ATTR_SIZE	PERF_ATTR_SIZE_VER5	/* which readers since Linux 4.1 know */
/*
 * In a pipe, perf before 6.6 looks for an event's ids after an attr of its own size, whatever size
 * the record states, and fails if the record is shorter. This is the largest of those sizes. An
 * older perf takes the zeroes at the end for ids, which does no harm.
 */
#define PIPE_ATTR_SIZE	136

static const enum perfdata_feature features[] = {
	FEATURE_BUILD_IDS, FEATURE_HOST, FEATURE_KERNEL, FEATURE_VERSION, FEATURE_MACHINE,
	FEATURE_NR_CPUS, FEATURE_CPU, FEATURE_COMMAND, FEATURE_EVENTS,
};

static void write_raw(struct perf_file *file, const void *data, size_t size)
{
	if (size)
		fwrite(data, 1, size, file->export->out);
	file->written += size;
}

void perf_file_write(struct perf_file *file, uint32_t type, uint16_t misc)
{
	struct perf_event_header header = { type, misc, sizeof(header) + file->record.count };

	write_raw(file, &header, sizeof(header));
	write_raw(file, file->record.items, file->record.count);
	file->record.count = 0;
}

void perf_file_put_name(byte_buffer *bytes, const char *name)
{
	size_t length = strnlen(name, PATH_MAX - 8);

	buffer_put(bytes, name, length);
	buffer_put(bytes, &(uint64_t){ 0 }, 8 - length % 8);
}

static void put_string(byte_buffer *bytes, const char *text)
{
	char __autofree *escaped = text_escape(text);
	byte_buffer __autofree name = {};

	perf_file_put_name(&name, escaped);
	buffer_put_u32(bytes, name.count);
	buffer_put(bytes, name.items, name.count);
}

static void put_attr(const struct perf_file *file, byte_buffer *bytes, uint32_t number)
{
	const struct tb7_event *event = &file->export->profile->events.items[number];
	uint64_t modes = event->flags & (SEP_EVENT_USER | SEP_EVENT_KERNEL);
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = ATTR_SIZE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = event->period ?: 1,
		.sample_type = file->sample_type,
		.exclude_user = modes == SEP_EVENT_KERNEL,
		.exclude_kernel = modes == SEP_EVENT_USER,
		.mmap = 1, .mmap2 = 1, .comm = 1, .task = 1, .sample_id_all = 1,
		.precise_ip = event->precise & 3,
		.config1 = event->config1,
		.branch_sample_type = event->branches,
	};

	if (event->kind == SEP_EVENT_GENERIC || event->kind == SEP_EVENT_RAW) {
		attr.type = event->kind == SEP_EVENT_RAW ? PERF_TYPE_RAW : PERF_TYPE_HARDWARE;
		attr.config = event->config;
	} else if (event_is_timed(event)) {
		attr.config = PERF_COUNT_SW_TASK_CLOCK;
	} else if (event->kind == TB7_EVENT_TRACEPOINT) {
		/* As a tracepoint, perf would want its format and its fields, which we lack. */
		attr.config = PERF_COUNT_SW_BPF_OUTPUT;
	} else if (event->kind == TB7_EVENT_SOFTWARE || event->kind == SEP_EVENT_CLOCK) {
		attr.config = event->config;
	}
	/* The higher bits would add fields to samples, or make perf read branches as callers. */
	attr.branch_sample_type &= PERF_SAMPLE_BRANCH_CALL_STACK - 1;
	if (event->branches & PERF_SAMPLE_BRANCH_CALL_STACK)
		attr.branch_sample_type |= PERF_SAMPLE_BRANCH_ANY_CALL;
	buffer_put(bytes, &attr, ATTR_SIZE);
}

static void put_events(const struct perf_file *file, byte_buffer *bytes)
{
	const struct export *export = file->export;

	buffer_put_u32(bytes, export->events.count);
	buffer_put_u32(bytes, ATTR_SIZE);
	array_for_each(event, &export->events) {
		put_attr(file, bytes, *event);
		buffer_put_u32(bytes, 1);
		put_string(bytes, export->profile->events.items[*event].name);
		buffer_put_u64(bytes, perf_file_id(*event));
	}
}

static void put_build_id(byte_buffer *bytes, const struct tb7_module *module)
{
	size_t size = strspn(module->build_id, "0123456789abcdef") / 2, start = bytes->count;
	struct perf_event_header header = {
		.type = RECORD_BUILD_ID,
		.misc = MISC_BUILD_ID_HAS_SIZE | (module->kind == TB7_MODULE_KERNEL ?
						  PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER),
	};
	uint8_t id[PERFDATA_BUILD_ID_SIZE + 4] = {};

	if (!size || size > PERFDATA_BUILD_ID_SIZE || module->kind == TB7_MODULE_KERNEL_CODE)
		return;
	for (size_t i = 0; i < size; i++)
		id[i] = (uint8_t)strtoul((char[]){ module->build_id[2 * i],
						   module->build_id[2 * i + 1], 0 }, NULL, 16);
	id[PERFDATA_BUILD_ID_SIZE] = (uint8_t)size;
	buffer_put(bytes, &header, sizeof(header));
	buffer_put_u32(bytes, UINT32_MAX);	/* the host, and not a guest */
	buffer_put(bytes, id, sizeof(id));
	perf_file_put_name(bytes, replay_module_name(module));
	buffer_put_u32(bytes, 0);
	header.size = (uint16_t)(bytes->count - start);
	memcpy(bytes->items + start, &header, sizeof(header));
}

/* Lists the build ID of the last module at each path, and marks other builds there as stale. */
static void put_build_ids(struct perf_file *file, byte_buffer *bytes)
{
	const struct profile *profile = file->export->profile;
	const char __autofree **ids = xcalloc(profile->modules.count, sizeof(*ids));
	struct idmap __cleanup(idmap_free) paths = {};

	if (file->scripts->path)
		put_build_id(bytes, &(struct tb7_module){
			.path = file->scripts->path, .build_id = file->scripts->build_id });
	for (size_t i = profile->modules.count; i--;) {
		const struct tb7_module *module = &profile->modules.items[i];
		uint32_t path = idmap_get_text(&paths, replay_module_name(module));

		if (!ids[path]) {
			ids[path] = module->build_id;
			put_build_id(bytes, module);
		}
		file->stale[i] = module->kind == TB7_MODULE_FILE &&
				 (strcmp(ids[path], module->build_id) != 0 ||
				  (!module->size && !module->build_id[0]));
	}
}

static void put_feature(struct perf_file *file, byte_buffer *bytes, enum perfdata_feature feature)
{
	const struct profile *profile = file->export->profile;
	const char *const texts[] = {
		[FEATURE_HOST] = profile->run.host,
		[FEATURE_KERNEL] = profile->run.kernel,
		[FEATURE_VERSION] = ("sep " SEP_VERSION),
		[FEATURE_MACHINE] = profile->run.machine[0] ? profile->run.machine : "x86_64",
		[FEATURE_CPU] = profile->run.cpu,
	};

	switch (feature) {
	case FEATURE_BUILD_IDS:
		put_build_ids(file, bytes);
		break;
	case FEATURE_NR_CPUS:
		buffer_put_u32(bytes, profile->cpus.count ?: 1);
		buffer_put_u32(bytes, profile->cpus.count ?: 1);
		break;
	case FEATURE_COMMAND:
		buffer_put_u32(bytes, profile->arguments.count);
		for (size_t i = 0; i < profile->arguments.count; i++)
			put_string(bytes, profile->arguments.items[i]);
		break;
	case FEATURE_EVENTS:
		put_events(file, bytes);
		break;
	default:
		put_string(bytes, texts[feature]);
	}
}

static void begin_pipe(struct perf_file *file, const byte_buffer *build_ids)
{
	const struct export *export = file->export;
	byte_buffer *record = &file->record;

	write_raw(file, PERFDATA_MAGIC, PERFDATA_MAGIC_SIZE);
	write_raw(file, &(uint64_t){ PERFDATA_PIPE_HEAD_SIZE }, sizeof(uint64_t));
	array_for_each(event, &export->events) {
		static const uint8_t zeroes[PIPE_ATTR_SIZE - ATTR_SIZE];

		put_attr(file, record, *event);
		buffer_put(record, zeroes, sizeof(zeroes));
		memcpy(record->items + offsetof(struct perf_event_attr, size),
		       &(uint32_t){ PIPE_ATTR_SIZE }, sizeof(uint32_t));
		buffer_put_u64(record, perf_file_id(*event));
		perf_file_write(file, RECORD_ATTR, 0);
	}
	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		if (features[i] == FEATURE_BUILD_IDS)
			continue;
		buffer_put_u64(record, features[i]);
		put_feature(file, record, features[i]);
		buffer_put(record, &(uint64_t){ 0 }, -record->count % 8);
		if (record->count <= UINT16_MAX - sizeof(struct perf_event_header))
			perf_file_write(file, RECORD_FEATURE, 0);
		record->count = 0;
	}
	write_raw(file, build_ids->items, build_ids->count);
}

/* Writes room for the header, each event's id, then each event with the offset of its id. */
static void begin_file(struct perf_file *file)
{
	static const struct perfdata_file_header blank;
	const struct export *export = file->export;
	byte_buffer __autofree bytes = {};

	buffer_put(&bytes, &blank, sizeof(blank));
	array_for_each(event, &export->events)
		buffer_put_u64(&bytes, perf_file_id(*event));
	for (size_t i = 0; i < export->events.count; i++) {
		put_attr(file, &bytes, export->events.items[i]);
		buffer_put_u64(&bytes, sizeof(blank) + i * sizeof(uint64_t));
		buffer_put_u64(&bytes, sizeof(uint64_t));
	}
	write_raw(file, bytes.items, bytes.count);
	file->data_start = file->written;
}

static bool can_rewrite(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISREG(status.st_mode) && !lseek(fd, 0, SEEK_CUR) &&
	       !(fcntl(fd, F_GETFL) & O_APPEND);
}

void perf_file_begin(struct perf_file *file, const struct export *export,
		     const struct perf_scripts *scripts, uint64_t sample_type)
{
	byte_buffer __autofree build_ids = {};

	*file = (struct perf_file){
		.export = export,
		.scripts = scripts,
		.sample_type = sample_type,
		.piped = !can_rewrite(fileno(export->out)),
		.stale = xcalloc(export->profile->modules.count, sizeof(*file->stale)),
	};
	put_build_ids(file, &build_ids);
	if (file->piped)
		begin_pipe(file, &build_ids);
	else
		begin_file(file);
}

static void end_file(struct perf_file *file)
{
	struct perfdata_file_header header = {
		.size = sizeof(header),
		.attr_size = ATTR_SIZE + sizeof(struct perfdata_section),
		.data = { file->data_start, file->written - file->data_start },
	};
	uint64_t first = file->written + ARRAY_SIZE(features) * sizeof(struct perfdata_section);
	byte_buffer __autofree bytes = {};

	memcpy(header.magic, PERFDATA_MAGIC, sizeof(header.magic));
	header.attrs.size = file->export->events.count * header.attr_size;
	header.attrs.offset = file->data_start - header.attrs.size;
	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		size_t start = bytes.count;

		put_feature(file, &bytes, features[i]);
		write_raw(file, &(struct perfdata_section){ first + start, bytes.count - start },
			  sizeof(struct perfdata_section));
		header.features[0] |= UINT64_C(1) << features[i];
	}
	write_raw(file, bytes.items, bytes.count);
	if (!fseek(file->export->out, 0, SEEK_SET))
		write_raw(file, &header, sizeof(header));
}

void perf_file_end(struct perf_file *file)
{
	if (!file->piped)
		end_file(file);
	free(file->record.items);
	free(file->stale);
}
