// SPDX-License-Identifier: GPL-2.0
/* Copies the locations, stacks, branches and generated code of a merge's inputs, each once. */
#include "merge/content.h"
#include "merge/internal.h"
#include "profile/generated_code.h"

/* Rows that are remembered, at about 27 bytes each. Past that, older ones may be repeated. */
#define MAX_REMEMBERED	(6U << 20)
/* Hexadecimal digits. Each process generates its own, so they would grow with the files. */
#define MAX_CODE	(32U << 20)
#define LOOK_AHEAD	8

/* The newest rows of a table, by their content. */
struct row_set {
	struct idmap known;
	uint32_t before;
};

struct merge_code {
	struct row_set locations, frames, branches;
	struct idmap texts;
	uint32_t nr_code_rows;
	uint64_t code_size;
	size_t nr_without_code;
};

/* Sets *@row, and says whether the caller must add it. Segments have nothing in common. */
static bool is_new(const struct merge *merge, struct row_set *set, struct idmap_key key,
		   uint32_t *row)
{
	bool added;

	if (merge->boundary) {
		*row = ++set->before;
		return true;
	}
	if (set->known.keys.count == MAX_REMEMBERED) {
		idmap_free(&set->known);
		*set = (struct row_set){ .before = set->before + MAX_REMEMBERED };
	}
	added = content_add(&set->known, key, row);
	*row += set->before + 1;
	return added;
}

static uint32_t text_row(struct merge *merge, const char *text)
{
	size_t known = merge->code->texts.keys.count;
	uint32_t row = text[0] ? 1 + idmap_get_text(&merge->code->texts, text) : 0;

	if (row > known)
		tb7_add(merge->writer, TB7_TEXTS, &(struct tb7_text){ text });
	return row;
}

/* False if there is no more room for it. */
static bool copy_generated(struct merge *merge, struct merge_source *source)
{
	struct merge_code *code = merge->code;
	uint64_t size = code->code_size;

	array_for_each(row, &source->profile->code)
		size += sizeof(*row) + strlen(row->file) + strlen(row->bytes);
	if (size > MAX_CODE && source->profile->code.count && code->code_size && !merge->boundary) {
		code->nr_without_code++;
		return false;
	}
	code->code_size = size;
	source->numbers.before[TB7_CODE] = code->nr_code_rows;
	array_for_each(row, &source->profile->code)
		code->nr_code_rows = tb7_add(merge->writer, TB7_CODE, row);
	return true;
}

static struct idmap_key content_of_location(const struct tb7_location *location,
					    const struct tb7_placement *placement,
					    const struct tb7_line *lines, size_t nr_lines)
{
	const uint64_t words[] = {
		location->module, location->offset, placement->code, placement->offset,
		nr_lines ? XXH3_64bits(lines, nr_lines * sizeof(*lines)) : 0,
	};

	return content_of(words, sizeof(words));
}

static uint32_t copy_location(struct merge *merge, const struct merge_source *source, size_t old,
			      struct tb7_placement placement)
{
	const struct profile_location *own = &source->profile->locations.items[old];
	const struct tb7_location location = {
		renumber(&source->numbers, TB7_MODULES, own->module), source->offsets[old] };
	struct tb7_line lines[TB7_MAX_INLINED];
	uint32_t row;

	for (uint32_t depth = 0; depth < own->nr_lines; depth++) {
		const struct profile_line *line = &source->profile->lines.items[own->line + depth];

		lines[depth] = (struct tb7_line){
			0, depth, text_row(merge, line->file), line->number,
			.function = text_row(merge, line->symbol),
			.origin = text_row(merge, line->origin) };
	}
	placement.code = renumber(&source->numbers, TB7_CODE, placement.code);
	if (!is_new(merge, &merge->code->locations,
		    content_of_location(&location, &placement, lines, own->nr_lines), &row))
		return row;
	tb7_add(merge->writer, TB7_LOCATIONS, &location);
	for (uint32_t depth = 0; depth < own->nr_lines; depth++) {
		lines[depth].location = row;
		tb7_add(merge->writer, TB7_LINES, &lines[depth]);
	}
	placement.location = row;
	if (placement.code)
		tb7_add(merge->writer, TB7_PLACEMENTS, &placement);
	return row;
}

static void copy_locations(struct merge *merge, struct merge_source *source)
{
	const struct profile *profile = source->profile;
	uint32_t *rows = merge_new_numbers(source, TB7_LOCATIONS, profile->locations.count);
	struct tb7_placement __autofree *placements =
		copy_generated(merge, source) ? generated_placements(profile) : NULL;

	for (size_t i = 1; i < profile->locations.count; i++)
		rows[i] = copy_location(merge, source, i,
					placements ? placements[i] : (struct tb7_placement){});
}

/*
 * The rows of frames by depth, to be freed. Those of one depth do not depend on each other, so
 * their look-ups can overlap: they miss the cache, and are most of a merge's time.
 */
static uint32_t *order_by_depth(const struct profile *profile)
{
	size_t count = profile->frames.count;
	uint32_t __autofree *depths = xcalloc(count, sizeof(*depths));
	uint32_t __autofree *next = xcalloc(count + 1, sizeof(*next));
	uint32_t *order = xcalloc(count, sizeof(*order));

	next[1] = 1;
	for (size_t i = 1; i < count; i++) {
		depths[i] = depths[profile->frames.items[i].caller] + 1;
		next[depths[i] + 1]++;
	}
	for (size_t depth = 1; depth < count; depth++)
		next[depth + 1] += next[depth];
	for (uint32_t i = 1; i < count; i++)
		order[next[depths[i]]++] = i;
	return order;
}

static struct tb7_frame frame_at(const struct merge_source *source, uint32_t row)
{
	const struct profile_frame *own = &source->profile->frames.items[row];

	return (struct tb7_frame){
		renumber(&source->numbers, TB7_FRAMES, own->caller),
		renumber(&source->numbers, TB7_LOCATIONS, own->location),
		(own->exact ? TB7_FRAME_EXACT : 0) | (own->interpreted ? TB7_FRAME_INTERPRETED : 0),
	};
}

static struct idmap_key key_of_frame(struct tb7_frame frame)
{
	return (struct idmap_key){ pair_of(frame.caller, frame.location), frame.flags };
}

static void copy_frames(struct merge *merge, struct merge_source *source)
{
	size_t count = source->profile->frames.count;
	uint32_t *rows = merge_new_numbers(source, TB7_FRAMES, count);
	/* A segment's compress better in their own order. */
	uint32_t __autofree *order = merge->boundary ? NULL : order_by_depth(source->profile);
	struct row_set *set = &merge->code->frames;

	for (uint32_t i = 1; i < count; i++) {
		uint32_t row = order ? order[i] : i;
		struct tb7_frame frame = frame_at(source, row);

		if (order && count - i > LOOK_AHEAD) {
			struct idmap_key key =
				key_of_frame(frame_at(source, order[i + LOOK_AHEAD]));

			idmap_prefetch(&set->known, key.first, key.second);
		}
		if (is_new(merge, set, key_of_frame(frame), &rows[row]))
			tb7_add(merge->writer, TB7_FRAMES, &frame);
	}
}

static void copy_branches(struct merge *merge, struct merge_source *source)
{
	const struct profile *profile = source->profile;
	uint32_t *rows = merge_new_numbers(source, TB7_BRANCHES, profile->branches.count);

	for (size_t i = 1; i < profile->branches.count; i++) {
		const struct profile_branch *own = &profile->branches.items[i];
		const struct tb7_branch branch = {
			rows[own->older], renumber(&source->numbers, TB7_LOCATIONS, own->from),
			renumber(&source->numbers, TB7_LOCATIONS, own->to),
			own->flags, own->cycles };
		const struct idmap_key key = {
			pair_of(branch.older, branch.flags << 16 | branch.cycles),
			pair_of(branch.from, branch.to) };

		if (is_new(merge, &merge->code->branches, key, &rows[i]))
			tb7_add(merge->writer, TB7_BRANCHES, &branch);
	}
}

void merge_code(struct merge *merge, struct merge_source *source)
{
	merge->code = merge->code ?: xcalloc(1, sizeof(*merge->code));
	copy_locations(merge, source);
	copy_frames(merge, source);
	copy_branches(merge, source);
}

void merge_code_finish(struct merge *merge)
{
	struct merge_code __autofree *code = merge->code;

	if (!code)
		return;
	if (code->nr_without_code)
		merge_notice(merge, "merged_code",
			     "the generated code of %zu of the %zu files is left out, to bound the memory, so annotate lacks their instructions. Their functions and lines are all there.",
			     code->nr_without_code, merge->count);
	idmap_free(&code->locations.known);
	idmap_free(&code->frames.known);
	idmap_free(&code->branches.known);
	idmap_free(&code->texts);
}
