// SPDX-License-Identifier: GPL-2.0
/* The loops of code that is in no program's file: generated functions, and the kernel's. */
#include "report/analysis/loops_code.h"

#include "base/idmap.h"
#include "loops/callees.h"
#include "profile/generated_code.h"
#include "report/kernel_code.h"

/* Each kernel function takes a search of the kernel's symbols, so only the hot ones are read. */
#define LEAST_KERNEL_PERCENT 2

/* The locations in one function. Their addresses count from its start. */
struct cluster {
	struct sites sites;
	uint64_t self;
	bool is_wanted;
};

struct clusters {
	struct idmap numbers;

	ARRAY(struct cluster) all;
};

static void clusters_add(struct clusters *clusters, const struct survey *survey, uint64_t key,
			 struct site site)
{
	const struct survey_spot *spot = &survey->spots[site.location];
	uint32_t number = idmap_get(&clusters->numbers, key, 0);
	struct cluster *cluster;

	if (number == clusters->all.count)
		*array_push(&clusters->all) = (struct cluster){};
	cluster = &clusters->all.items[number];
	*array_push(&cluster->sites) = site;
	cluster->self += spot->self;
	cluster->is_wanted |= spot->is_sampled || spot->is_caller;
}

static void clusters_free(struct clusters *clusters)
{
	array_for_each(cluster, &clusters->all)
		free(cluster->sites.items);
	free(clusters->all.items);
	idmap_free(&clusters->numbers);
}

static const char *label_at(const struct function_code *function, uint64_t address)
{
	uint64_t offset = address - function->address;
	const struct code_mark *mark = code_marks_find(&function->labels, offset);

	return mark && mark->offset == offset ? mark->text : "";
}

static void add_with_lines(struct survey *survey, struct unit *unit, const struct code *code,
			   const struct function_code *function)
{
	const struct listing *listing = &unit->nest.graph.listing;
	struct source_line __autofree *lines = xcalloc(listing->count, sizeof(*lines));
	struct line_stack __autofree *stacks = xcalloc(listing->count, sizeof(*stacks));

	for (size_t i = 0; i < listing->count; i++) {
		uint64_t offset = listing->items[i].address - function->address;
		const struct code_mark *mark = code_marks_find(&function->lines, offset);

		if (!mark || !mark->number)
			continue;
		lines[i] = (struct source_line){ mark->text, "", mark->number, NULL };
		stacks[i] = (struct line_stack){ &lines[i], 1 };
	}
	unit_add(unit, survey, code, stacks);
	for (size_t i = survey->units.items[unit->number].first_part;
	     i < survey->parts.count; i++) {
		struct survey_part *part = &survey->parts.items[i];

		part->callee = profile_keep(survey->view->profile,
					    label_at(function, part->shape.callee));
	}
}

static void examine(struct survey *survey, const struct function_code *function,
		    struct sites *sites)
{
	struct unit __cleanup(unit_free) unit = {};
	struct code __cleanup(code_close) code;

	code_open_memory(&code, (struct bytes){ function->bytes.items, function->bytes.count },
			 function->address);
	array_for_each(site, sites)
		site->address += function->address;
	sites_sort(sites);
	*array_push(&unit.ranges) = (struct code_range){ function->address, function->bytes.count };
	if (!unit_list(&unit, survey, &code, sites))
		return;
	array_for_each(insn, &unit.nest.graph.listing) {
		if (insn->flow == FLOW_CALL)
			callee_apply(insn, callee_by_name(label_at(function, insn->target)));
	}
	if (unit_find_loops(&unit, survey, &code, sites))
		add_with_lines(survey, &unit, &code, function);
}

void survey_add_generated(struct survey *survey)
{
	const struct profile *profile = survey->view->profile;
	struct tb7_placement __autofree *placements = generated_placements(profile);
	struct clusters __cleanup(clusters_free) clusters = {};

	for (uint32_t i = 1; i < profile->locations.count; i++) {
		if (placements[i].code)
			clusters_add(&clusters, survey, placements[i].code,
				     (struct site){ placements[i].offset, i });
	}
	for (size_t i = 0; i < clusters.all.count; i++) {
		struct function_code __cleanup(function_code_free) function = {};

		if (!clusters.all.items[i].is_wanted)
			continue;
		generated_code_read(&function, profile, clusters.numbers.keys.items[i].first);
		examine(survey, &function, &clusters.all.items[i].sites);
	}
}

void survey_add_kernel(struct survey *survey)
{
	const struct profile *profile = survey->view->profile;
	struct clusters __cleanup(clusters_free) clusters = {};

	for (uint32_t i = 1; i < profile->locations.count; i++) {
		const struct profile_location *item = &profile->locations.items[i];
		const struct tb7_symbol *symbol = !location_in_kernel(profile, i) ? NULL :
			profile_symbol_at(profile, item->module, item->offset);

		if (symbol && symbol->name[0])
			clusters_add(&clusters, survey, (uint64_t)(symbol - profile->symbols.items),
				     (struct site){ item->offset - symbol->start, i });
	}
	for (size_t i = 0; i < clusters.all.count; i++) {
		const struct tb7_symbol *symbol =
			&profile->symbols.items[clusters.numbers.keys.items[i].first];
		struct function_code __cleanup(function_code_free) function = {};
		char __autofree *path = NULL, *problem = NULL;

		if (histogram_percent(clusters.all.items[i].self, survey->whole) <
		    LEAST_KERNEL_PERCENT)
			continue;
		problem = kernel_code_read(survey->view, symbol, &function, &path);
		if (problem) {
			survey->lacks_kernel = true;
			return;
		}
		examine(survey, &function, &clusters.all.items[i].sites);
	}
}
