// SPDX-License-Identifier: GPL-2.0
/* The instructions of a function. */
#include "output/annotation.h"
#include "output/disassembly.h"
#include "profile/names.h"
#include "profile/stack.h"
#include "symbols/label.h"

#define LARGEST_CODE (256U << 10)	/* a larger function has only its sampled instructions */

/* One file has a module row for each address that it was mapped at. */
static int compare_builds(const struct tb7_module *a, const struct tb7_module *b)
{
	if (a->build_id[0] || b->build_id[0])
		return strcmp(a->build_id, b->build_id);
	return compare_u64(a->inode, b->inode) ?: compare_u64(a->mtime, b->mtime) ?:
	       compare_u64(a->base, b->base);
}

static int compare_offsets(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;

	return compare_builds(a->module, b->module) ?: compare_u64(a->offset, b->offset);
}

/* Returns its size. @spot says where it is; @code is NULL if the binary is not to be had. */
static size_t add_instruction(struct annotation *annotation, struct disassembly *code,
			      const struct spot *spot, uint64_t room)
{
	struct instruction instruction = { .address = spot->module->base + spot->offset };

	if (code)
		instruction = disassembly_decode(code, spot->offset, room);
	annotation_add(annotation, (struct note){
		.instruction = true, .file = spot->line->file, .line = spot->line->number,
		.text = instruction.text, .address = instruction.address, .amount = spot->amount,
		.offset = spot->offset, .target = instruction.target,
	});
	return instruction.size;
}

static void name_target(struct profile *profile, struct note *note, const struct symbol *symbol)
{
	char *name, *text;

	if (!note->target || !symbol->name || !symbol->name[0] || symbol->start != note->target)
		return;
	name = label_of_symbol(symbol);
	text = xasprintf("%s <%s>", note->text, name);
	note->text = profile_keep(profile, text);
	free(text);
	free(name);
}

/* The result file knows only what was sampled. The binary has the other lines, and the callees. */
static void complete_notes(struct annotation *annotation, size_t first,
			   const struct tb7_module *module)
{
	struct profile *profile = annotation->view->profile;
	struct note *notes = annotation->notes.items + first;
	size_t nr_notes = annotation->notes.count - first, count;
	uint64_t *offsets = xcalloc(2 * nr_notes, sizeof(*offsets));
	struct lookup lookup;

	for (size_t i = 0; i < nr_notes; i++) {
		offsets[2 * i] = notes[i].offset;
		offsets[2 * i + 1] = notes[i].target;
	}
	count = addresses_sort(offsets, 2 * nr_notes);
	names_look_up(&lookup, profile, (uint32_t)(module - profile->modules.items), offsets, count,
		      annotation->view->search_dirs);
	for (struct note *note = notes; note < notes + nr_notes; note++) {
		const struct lookup_answer *own =
			&lookup.answers[address_rank(offsets, count, note->offset)];

		if (own->nr_lines && !note->amount) {
			size_t line = own->line + (profile->inlined ? own->nr_lines - 1 : 0);

			note->file = profile_keep(profile, lookup.lines.items[line].file);
			note->line = lookup.lines.items[line].number;
		}
		name_target(profile, note,
			    &lookup.answers[address_rank(offsets, count, note->target)].symbol);
	}
	lookup_free(&lookup);
	free(offsets);
}

/* A sample is at the start of an instruction, so none may reach past @end. */
static void add_unsampled(struct annotation *annotation, struct disassembly *code,
			  const struct tb7_module *module, uint64_t start, uint64_t end)
{
	struct spot spot = {
		.module = module,
		.line = stack_leaf_line(annotation->view->profile, 0),
		.offset = start,
	};

	while (spot.offset < end)
		spot.offset += add_instruction(annotation, code, &spot, end - spot.offset);
}

/* Takes the spots of one build, and returns the first of the next. */
static const struct spot *add_build(struct annotation *annotation, const struct spot *spot,
				    const struct spot *end)
{
	const struct tb7_module *module = spot->module;
	struct disassembly opened;
	const char *lack = disassembly_open(&opened, module, annotation->view->search_dirs);
	struct disassembly *code = lack ? NULL : &opened;
	size_t first = annotation->notes.count;
	uint64_t next = 0, stop = 0;

	if (lack && annotation->nr_builds_missed++ < ANNOTATION_MAX_MISSING)
		view_warn(annotation->view, "no_binary", "cannot show the instructions of %s: %s",
			  module->path, lack);
	while (spot < end && !compare_builds(spot->module, module)) {
		struct spot sum = *spot;

		while (++spot < end && !compare_offsets(&sum, spot))
			sum.amount += spot->amount;
		if (sum.offset >= stop) {
			bool whole = code && sum.symbol && sum.symbol->size <= LARGEST_CODE;

			add_unsampled(annotation, code, module, next, stop);
			next = whole ? sum.symbol->start : sum.offset;
			stop = whole ? next + sum.symbol->size : 0;
		}
		add_unsampled(annotation, code, sum.module, next, sum.offset);
		next = sum.offset + add_instruction(annotation, code, &sum, UINT64_MAX);
	}
	add_unsampled(annotation, code, module, next, stop);
	if (code)
		complete_notes(annotation, first, module);
	disassembly_close(&opened);
	return spot;
}

void annotation_add_code(struct annotation *annotation)
{
	struct spot *spots = annotation->spots.items, *end = spots + annotation->spots.count;

	array_sort(spots, annotation->spots.count, sizeof(*spots), compare_offsets);
	for (const struct spot *spot = spots; spot < end;)
		spot = add_build(annotation, spot, end);
}
