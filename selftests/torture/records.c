// SPDX-License-Identifier: GPL-2.0
/* Checks that every record must pass, whatever was running. */
#include "records.h"

/* From the kernel's text to the end of its modules' */
static bool is_kernel_code(uint64_t address)
{
	return address >= 0xffffffff81000000 && address < 0xffffffffff000000;
}

void check_text(const char *text, size_t size)
{
	size_t length = strnlen(text, size);

	require(length < size);
	while (length < size)
		require_that(!text[length++], "a stray byte follows '%s'", text);
}

static const char *branches_end(const struct sep_sample *sample)
{
	const char *at = (const char *)(sample->frames + sample->nr_kernel + sample->nr_user);

	if (sample->head.flags & SEP_SAMPLE_ACCESS)
		at += sizeof(struct sep_access);
	if (sample->head.flags & SEP_SAMPLE_BRANCHES) {
		const struct sep_branches *branches = (const void *)at;

		require(branches->count <= SEP_MAX_BRANCHES);
		at = (const char *)(branches->jumps + branches->count);
	}
	return at;
}

const struct sep_scripts *scripts_of(const struct sep_sample *sample)
{
	return sample->head.flags & SEP_SAMPLE_SCRIPTS ? (const void *)branches_end(sample) : NULL;
}

static const char *scripts_end(const struct sep_sample *sample)
{
	const struct sep_scripts *part = scripts_of(sample);

	require(!part || (part->count && part->count <= SEP_MAX_FRAMES && !sample->nr_user));
	return part ? (const char *)(part->frames + part->count) : branches_end(sample);
}

const struct sep_miss *miss_of(const struct sep_sample *sample)
{
	return sample->head.flags & SEP_SAMPLE_MISS ? (const void *)scripts_end(sample) : NULL;
}

static const char *parts_end(const struct sep_sample *sample)
{
	return scripts_end(sample) + (miss_of(sample) ? sizeof(struct sep_miss) : 0);
}

const struct sep_user_stack *stack_of(const struct sep_sample *sample)
{
	return sample->head.flags & SEP_SAMPLE_STACK ? (const void *)parts_end(sample) : NULL;
}

static void check_sample(const struct sep_sample *sample, const struct sep_reserve *request)
{
	const struct sep_user_stack *stack = stack_of(sample);
	const char *end = stack ? (const char *)stack->data + stack->size : parts_end(sample);
	bool walked = sample->head.flags & SEP_SAMPLE_WALKED;

	require(end == (const char *)sample + sample->head.size);
	require(sample->event < request->nr_events && !sample->reserved);
	require((unsigned int)sample->nr_kernel + sample->nr_user <= request->max_frames);
	require(!stack || (stack->size <= request->stack_size && (walked || !sample->nr_user)));
	require(request->flags & SEP_RESERVE_SCRIPTS || !scripts_of(sample));
	require(request->flags & SEP_RESERVE_RULES ||
		((!walked || scripts_of(sample)) && !miss_of(sample)));
	require(!miss_of(sample) || (stack && !(miss_of(sample)->address >> 47)));
	for (unsigned int i = 0; walked && i < sample->nr_user; i++)
		require(!((sample->frames[sample->nr_kernel + i] & ~SEP_FRAME_EXACT) >> 47));
	if (sample->head.flags & SEP_SAMPLE_KERNEL)
		require_that(is_kernel_code(sample->ip), "the kernel ran at %#llx", sample->ip);
	else
		require(!(sample->ip >> 47) && !sample->nr_kernel);
	for (unsigned int i = 0; i < sample->nr_kernel; i++)
		require_that(is_kernel_code(sample->frames[i]), "a kernel frame is %#llx",
			     sample->frames[i]);
}

void check_record(const struct sep_record *record, uint64_t room,
		  const struct sep_reserve *request)
{
	const struct sep_task *task = (const void *)record;
	const struct sep_map *map = (const void *)record;
	const struct sep_code *code = (const void *)record;

	require(record->size >= sizeof(*record) && record->size <= room && record->size % 8 == 0);
	switch (record->type) {
	case SEP_RECORD_SAMPLE:
		check_sample((const void *)record, request);
		break;
	case SEP_RECORD_FORK ... SEP_RECORD_EXIT:
	case SEP_RECORD_CGROUP:
	case SEP_RECORD_WAKE:
		require(record->size == sizeof(*task));
		check_text(task->comm, sizeof(task->comm));
		break;
	case SEP_RECORD_MAP:
		require(record->size > sizeof(*map) && !(map->start >> 47));
		require(map->inode || !map->mtime_low);
		check_text(map->path, record->size - sizeof(*map));
		break;
	case SEP_RECORD_CODE:
		require(record->size > sizeof(*code));
		check_text(code->name, record->size - sizeof(*code));
		break;
	default:
		require(record->type == SEP_RECORD_CPU || record->type == SEP_RECORD_RUN ||
			record->type == SEP_RECORD_LOST);
		require(record->size == sizeof(*record));
	}
}
