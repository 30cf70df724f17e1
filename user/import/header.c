// SPDX-License-Identifier: GPL-2.0
#include "import/header.h"

#include <sys/param.h>
#include <sys/utsname.h>

#include "base/text.h"

#define MAX_WORDS	65536
#define MAX_CORE_TYPES	16
#define UPDATE_NAME	2

/* To be freed. */
static char *text_of(struct bytes bytes)
{
	return xstrndup(bytes.at ? (const char *)bytes.at : "", MIN(bytes.left, TB7_MAX_TEXT));
}

static char *take_text(struct bytes *rest)
{
	return text_of(bytes_take(rest, take_u32(rest)));
}

/* Before 5.11 perf gave no size, and padded the shorter IDs of some linkers with zeroes. */
static size_t unpadded_size(struct bytes id)
{
	if (bytes_peek(id, 16, 4))
		return PERFDATA_BUILD_ID_SIZE;
	return bytes_peek(id, 8, 8) ? 16 : 8;
}

static void take_build_id(struct perfdata_header *header, const struct perfdata_record *record)
{
	unsigned int mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct bytes rest = bytes_from(record->body, sizeof(uint32_t));
	struct bytes id = bytes_take(&rest, PERFDATA_BUILD_ID_SIZE);
	size_t size = (uint8_t)take_u32(&rest);
	struct perfdata_build_id *entry;
	char text[BUILD_ID_SIZE];

	if (!rest.at || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    mode == PERF_RECORD_MISC_GUEST_USER)
		return;
	if (!(record->misc & MISC_BUILD_ID_HAS_SIZE))
		size = unpadded_size(id);
	build_id_format(text, bytes_take(&id, size));
	if (!text[strspn(text, "0")])
		return;
	entry = array_push(&header->build_ids);
	entry->path = text_of(rest);
	/* perf lists the kernel by the path of a vmlinux, if it has found one. */
	if (mode == PERF_RECORD_MISC_KERNEL && entry->path[0] != '[' &&
	    !strstr(basename(entry->path), ".ko")) {
		free(entry->path);
		entry->path = xstrdup(PERFDATA_KERNEL_NAME);
	}
	memcpy(entry->id, text, sizeof(entry->id));
}

static void take_event_names(struct perfdata_events *events, struct bytes rest)
{
	uint32_t count = take_u32(&rest), attr_size = take_u32(&rest);

	for (uint32_t i = 0; i < count && bytes_take(&rest, attr_size).at; i++) {
		uint32_t nr_ids = take_u32(&rest);
		char *name = take_text(&rest);
		struct bytes ids = take_array(&rest, nr_ids, sizeof(uint64_t));
		struct perfdata_event *event = perfdata_event_of_id(events, take_u64(&ids));

		if (!nr_ids && i < events->all.count)
			event = events->all.items[i];
		perfdata_event_set_name(event, name);
	}
}

static void take_command(struct perfdata_header *header, struct bytes rest)
{
	for (uint32_t left = take_u32(&rest);
	     left && rest.left && header->command.count < MAX_WORDS; left--)
		*array_push(&header->command) = take_text(&rest);
}

static void take_core_types(struct perfdata_header *header, struct bytes rest)
{
	for (uint32_t left = take_u32(&rest); left && header->core_types.count < MAX_CORE_TYPES;
	     left--) {
		struct perfdata_core_type *type = array_push(&header->core_types);

		type->name = take_text(&rest);
		type->cpus = take_text(&rest);
	}
}

static void take_feature(struct perfdata_header *header, uint64_t feature, struct bytes rest)
{
	struct perfdata_record record;

	switch (feature) {
	case FEATURE_BUILD_IDS:
		while (take_record(&rest, &record))
			take_build_id(header, &record);
		break;
	case FEATURE_HOST:
	case FEATURE_KERNEL:
	case FEATURE_VERSION:
	case FEATURE_MACHINE:
	case FEATURE_CPU:
		free(header->texts[feature]);
		header->texts[feature] = take_text(&rest);
		break;
	case FEATURE_COMMAND:
		take_command(header, rest);
		break;
	case FEATURE_EVENTS:
		take_event_names(&header->events, rest);
		break;
	case FEATURE_CLOCKS:
		take_u64(&rest);	/* the version, and which clock it is */
		header->clocks.wall_time = take_u64(&rest);
		header->clocks.time = take_u64(&rest);
		break;
	case FEATURE_CORE_TYPES:
		take_core_types(header, rest);
		break;
	default:
		break;
	}
}

void perfdata_header_take(struct perfdata_header *header, const struct perfdata_record *record)
{
	struct bytes rest = record->body, attr;
	struct perfdata_event *event;
	uint64_t kind, size;

	switch (record->type) {
	case RECORD_ATTR:
		size = bytes_peek(rest, offsetof(struct perf_event_attr, size), sizeof(uint32_t));
		attr = bytes_take(&rest, size ?: PERF_ATTR_SIZE_VER0);
		if (attr.at)
			perfdata_events_add(&header->events, attr, rest);
		break;
	case RECORD_BUILD_ID:
		take_build_id(header, record);
		break;
	case RECORD_FEATURE:
		kind = take_u64(&rest);
		take_feature(header, kind, rest);
		break;
	case RECORD_EVENT_UPDATE:
		kind = take_u64(&rest);
		event = perfdata_event_of_id(&header->events, take_u64(&rest));
		if (kind == UPDATE_NAME)
			perfdata_event_set_name(event, text_of(rest));
		break;
	default:
		break;
	}
}

/* Takes a section's offset and size from @table. */
static struct bytes take_section(struct bytes *table, struct bytes file)
{
	struct bytes from = bytes_from(file, take_u64(table));
	struct bytes section = bytes_take(&from, take_u64(table));

	return table->at ? section : (struct bytes){};
}

static bool has_feature(const struct perfdata_file_header *head, unsigned int feature)
{
	return head->features[feature / 64] >> feature % 64 & 1;
}

static void read_features(struct perfdata_header *header, const struct perfdata_file_header *head,
			  struct bytes table, struct bytes file)
{
	for (unsigned int feature = 0; feature < NR_FEATURES; feature++) {
		struct bytes section;

		if (!has_feature(head, feature))
			continue;
		section = take_section(&table, file);
		if (section.at)
			take_feature(header, feature, section);
		else
			header->is_cut = true;
	}
}

static bool read_attrs(struct perfdata_header *header, const struct perfdata_file_header *head,
		       struct bytes file)
{
	struct bytes from = bytes_from(file, head->attrs.offset);
	struct bytes all = bytes_take(&from, head->attrs.size);

	if (head->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct perfdata_section))
		return false;
	while (all.left >= head->attr_size) {
		struct bytes attr =
			bytes_take(&all, head->attr_size - sizeof(struct perfdata_section));

		perfdata_events_add(&header->events, attr, take_section(&all, file));
	}
	return all.at;
}

static bool read_file(struct perfdata_header *header, struct bytes file)
{
	struct perfdata_file_header head;
	struct bytes rest = file;

	if (!bytes_copy(&rest, &head, sizeof(head)) || head.size < sizeof(head) ||
	    !read_attrs(header, &head, file))
		return false;
	rest = bytes_from(file, head.data.offset);
	header->needs_folder = has_feature(&head, FEATURE_DIRECTORY);
	/* perf writes the size and the features as it exits. */
	header->is_unfinished = !head.data.size;
	header->is_cut = head.data.size > rest.left;
	header->records = rest;
	if (!header->is_unfinished && !header->is_cut) {
		header->records = bytes_take(&rest, head.data.size);
		read_features(header, &head, rest, file);
	}
	return head.data.offset >= sizeof(head);
}

int perfdata_header_read(struct perfdata_header *header, const struct perfdata_input *input,
			 struct error *err)
{
	struct bytes file = input->files.count ? input->files.items[0] : (struct bytes){};
	struct bytes rest = file;

	*header = (struct perfdata_header){};
	if (!bytes_accept(&rest, PERFDATA_MAGIC))
		return error_set(err, STATUS_FAILED,
				 "%s is from a big-endian machine, or from a perf before 3.4. sep reads recordings of x86-64. Use 'perf report' for this one.",
				 quoted(input->path));
	if (take_u64(&rest) == PERFDATA_PIPE_HEAD_SIZE)
		header->records = rest;
	else if (!read_file(header, file))
		return error_set(err, STATUS_FAILED,
				 "the header of %s is damaged or cut short, so its records cannot be read. Copy or record it again.",
				 quoted(input->path));
	return 0;
}

void perfdata_header_free(struct perfdata_header *header)
{
	perfdata_events_free(&header->events);
	for (size_t i = 0; i < ARRAY_SIZE(header->texts); i++)
		free(header->texts[i]);
	array_for_each(word, &header->command)
		free(*word);
	array_for_each(type, &header->core_types) {
		free(type->name);
		free(type->cpus);
	}
	array_for_each(entry, &header->build_ids)
		free(entry->path);
	free(header->command.items);
	free(header->core_types.items);
	free(header->build_ids.items);
}

bool perfdata_is_foreign(const struct perfdata_header *header)
{
	const char *host = header->texts[FEATURE_HOST];
	struct utsname names;

	return host && (uname(&names) || strcmp(host, names.nodename) != 0);
}

bool perfdata_is_original(int fd)
{
	struct perfdata_header header = {};
	struct perfdata_record record;
	struct perfdata_input input;
	const char *version;
	struct error err;
	bool is_export;

	if (!perfdata_recognize(fd))
		return false;
	if (!perfdata_map(&input, fd, "", &err) && !perfdata_header_read(&header, &input, &err)) {
		while (take_record(&header.records, &record) && record.type >= RECORD_ATTR)
			perfdata_header_take(&header, &record);
	}
	version = header.texts[FEATURE_VERSION];
	is_export = version && !strncmp(version, "sep ", strlen("sep "));
	perfdata_header_free(&header);
	perfdata_unmap(&input);
	return !is_export;
}
