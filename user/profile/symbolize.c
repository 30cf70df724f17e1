// SPDX-License-Identifier: GPL-2.0
#include "profile/names.h"

#include <sys/param.h>

#include "collect/say.h"
#include "profile/host.h"
#include "profile/lacking.h"
#include "profile/namerows.h"
#include "symbols/kallsyms.h"

struct place {
	uint64_t offset;
	uint32_t location;
};

/* A row of modules that is to be named. */
struct task {
	const struct tb7_module *module;
	const struct tb7_mapping *mapping;
	uint32_t row;
	int result;		/* so far, as from names_results() */

	ARRAY(struct place) places;
};

struct naming {
	const struct namer *namer;
	struct name_rows rows;
	struct search_scope scope;
	struct kallsyms *kallsyms;	/* once it is needed */
	uint64_t reserve_ns;
	size_t nr_improved;
};

static int compare_places(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	return compare_u64(a->offset, b->offset);
}

static void begin_rows(struct naming *naming, const struct task *task)
{
	array_sort(task->places.items, task->places.count, sizeof(struct place), compare_places);
	name_rows_begin(&naming->rows, task->row);
}

static void end_rows(struct naming *naming, const struct task *task, enum tb7_naming_result result)
{
	name_rows_end(&naming->rows, result);
	naming->nr_improved += result >= TB7_NAMING_STRIPPED && (int)result > task->result;
}

/* The tasks' addresses, ascending and each once, to be freed. */
static uint64_t *addresses_of(const struct task *tasks, size_t nr_tasks, uint64_t base,
			      size_t *count)
{
	ARRAY(uint64_t) addresses = {};

	for (const struct task *task = tasks; task < tasks + nr_tasks; task++) {
		for (size_t i = 0; i < task->places.count; i++)
			*array_push(&addresses) = base + task->places.items[i].offset;
	}
	*count = addresses_sort(addresses.items, addresses.count);
	return addresses.items;
}

struct kernel_naming {
	struct naming *naming;
	uint64_t base;
	bool named;
};

static void found_in_kernel(void *context, uint64_t address, const struct symbol *symbol)
{
	struct kernel_naming *kernel = context;
	struct symbol moved = *symbol;

	if (kernel->naming->namer->late && symbol->owner[0])
		return;
	moved.start -= kernel->base;
	name_rows_symbol(&kernel->naming->rows, address - kernel->base, &moved);
	kernel->named = true;
}

/* A function of a kernel module. */
static bool is_of_a_module(const struct profile *profile, const struct tb7_symbol *row)
{
	return profile->modules.items[row->module].kind == TB7_MODULE_KERNEL_CODE &&
	       row->owner[0] && strcmp(row->owner, "bpf") != 0;
}

/* The kernel takes long to write its list, so it is read once, and no further than needed. */
static struct kallsyms *kernel_list(struct naming *naming, bool to_describe)
{
	const struct profile *profile = naming->rows.profile;
	uint64_t until = 0;

	if (naming->kallsyms)
		return naming->kallsyms;
	for (size_t i = 0; i < profile->locations.count; i++) {
		const struct profile_location *location = &profile->locations.items[i];
		const struct tb7_module *module = &profile->modules.items[location->module];

		if (module->kind == TB7_MODULE_KERNEL)
			until = MAX(until, module->base + location->offset);
	}
	for (size_t i = 0; i < profile->symbols.count && !naming->namer->no_lines; i++) {
		if (is_of_a_module(profile, &profile->symbols.items[i]))
			until = UINT64_MAX;
	}
	naming->kallsyms = kallsyms_load(KALLSYMS_PATH, until, to_describe);
	return naming->kallsyms;
}

static bool ask_driver_at(const struct namer *namer, uint64_t address, struct sep_symbol *answer)
{
	*answer = (struct sep_symbol){ .address = address };
	if (!namer->kernel_symbol(namer->context, answer))
		return false;
	answer->name[sizeof(answer->name) - 1] = '\0';
	answer->module[sizeof(answer->module) - 1] = '\0';
	return true;
}

static void ask_driver(struct naming *naming, const struct symbol_query *query)
{
	struct sep_symbol answer, next;
	struct symbol symbol = {};

	for (size_t i = 0; i < query->count; i++) {
		uint64_t address = query->addresses[i];

		if (address - symbol.start >= symbol.size) {
			symbol.size = 0;
			if (!ask_driver_at(naming->namer, address, &answer))
				continue;
			symbol = (struct symbol){ answer.start, answer.size, answer.name,
						  .owner = answer.module };
			kallsyms_describe(kernel_list(naming, true), &symbol,
					  ask_driver_at(naming->namer, answer.start + answer.size,
							&next) ? next.name : NULL);
		}
		if (address - symbol.start < symbol.size)
			query->found(query->context, address, &symbol);
	}
}

static bool is_same_boot(const struct profile *profile)
{
	struct host host;

	host_describe(&host);
	return host.boot_id[0] && !strcmp(host.boot_id, profile->run.boot_id);
}

static void name_kernel(struct naming *naming, const struct task *task)
{
	struct kernel_naming kernel = { naming, .base = task->module->base };
	struct symbol_query query = { .found = found_in_kernel, .context = &kernel };
	uint64_t *addresses = addresses_of(task, 1, kernel.base, &query.count);

	query.addresses = addresses;
	begin_rows(naming, task);
	if (naming->namer->kernel_symbol)
		ask_driver(naming, &query);
	else if (!naming->namer->late || is_same_boot(naming->rows.profile))
		kallsyms_search(kernel_list(naming, false), &query);
	if (kernel.named || task->result == NAMING_UNTRIED)
		end_rows(naming, task, kernel.named ? TB7_NAMING_SYMBOLS : TB7_NAMING_MISSING);
	free(addresses);
}

/* A kernel module's functions were named one by one, as they were sampled. */
static void describe_kernel_modules(struct naming *naming)
{
	const struct profile *profile = naming->rows.profile;
	size_t count = profile->symbols.count;
	bool *settled = xcalloc(profile->modules.count, sizeof(*settled));

	/* One that has been described, or has had its names taken back, is left alone. */
	for (size_t i = 0; i < count; i++) {
		const struct tb7_symbol *row = &profile->symbols.items[i];

		settled[row->module] |= !row->size || row->flags || row->nr_others;
	}
	for (size_t i = 0; i < count; i++) {
		struct tb7_symbol row = profile->symbols.items[i];
		const struct tb7_module *module = &profile->modules.items[row.module];
		struct symbol symbol = { module->base + row.start, row.size, row.name,
					 .owner = row.owner };

		if (settled[row.module] || !is_of_a_module(profile, &row))
			continue;
		kallsyms_describe(kernel_list(naming, true), &symbol, NULL);
		symbol.start = row.start;
		if (symbol.origin && (symbol.has_namesakes || symbol.nr_others))
			name_rows_replace(&naming->rows, (uint32_t)row.module, &symbol);
	}
	free(settled);
}

static void take_lookup(struct naming *naming, const struct task *task,
			const struct lookup_request *request, const struct lookup *lookup)
{
	begin_rows(naming, task);
	for (size_t i = 0; i < task->places.count; i++) {
		const struct place *place = &task->places.items[i];
		size_t rank = address_rank(request->offsets, request->count, place->offset);
		const struct lookup_answer *answer = &lookup->answers[rank];

		/* An earlier naming may have had a debug file that is gone now. */
		if (answer->symbol.name &&
		    (answer->symbol.name[0] || task->result < TB7_NAMING_STRIPPED))
			name_rows_symbol(&naming->rows, place->offset, &answer->symbol);
		if (answer->nr_lines)
			name_rows_lines(&naming->rows, place->location,
					lookup->lines.items + answer->line, answer->nr_lines);
	}
	end_rows(naming, task, lookup->result);
}

static void choose_mapping(const struct tb7_mapping **best, const struct tb7_mapping *mapping)
{
	if (mapping && (!*best || mapping->offset < (*best)->offset ||
			(mapping->offset == (*best)->offset && mapping->length > (*best)->length)))
		*best = mapping;
}

/* @tasks are the rows of one file, which is read once for them all. */
static void name_file(struct naming *naming, const struct task *tasks, size_t nr_tasks)
{
	const struct namer *namer = naming->namer;
	struct lookup_request request = {
		.scope = &naming->scope,
		.reserve_ns = &naming->reserve_ns,
		.module = tasks->module,
		.held_fd = -1,
		.no_lines = namer->no_lines,
	};
	uint64_t *offsets = addresses_of(tasks, nr_tasks, 0, &request.count);
	struct lookup lookup;

	request.offsets = offsets;
	for (size_t i = 0; i < nr_tasks; i++) {
		if (request.held_fd < 0 && namer->held_file)
			request.held_fd = namer->held_file(namer->context, tasks[i].row);
		choose_mapping(&request.mapping, tasks[i].mapping);
	}
	lookup_run(&lookup, &request);
	for (size_t i = 0; i < nr_tasks; i++) {
		if ((int)lookup.result > tasks[i].result)
			take_lookup(naming, &tasks[i], &request, &lookup);
	}
	lookup_free(&lookup);
	free(offsets);
}

static int compare_files(const struct tb7_module *a, const struct tb7_module *b)
{
	return compare_u64(a->kind, b->kind) ?: strcmp(a->path, b->path) ?:
	       strcmp(a->build_id, b->build_id) ?: compare_u64(a->inode, b->inode) ?:
	       compare_u64(a->size, b->size) ?: compare_u64(a->mtime, b->mtime);
}

static int compare_tasks(const void *left, const void *right)
{
	const struct task *a = left, *b = right;

	return compare_files(a->module, b->module) ?: compare_u64(a->row, b->row);
}

/* Generated code and kernel modules were named while they were there. */
static bool can_improve(const struct task *task, bool retry)
{
	if (task->result != NAMING_UNTRIED && !retry)
		return false;
	if (task->module->kind == TB7_MODULE_KERNEL)
		return task->result < TB7_NAMING_SYMBOLS;
	return (task->module->kind == TB7_MODULE_FILE || task->module->kind == TB7_MODULE_VDSO) &&
	       task->result < TB7_NAMING_LINES;
}

/* The rows of one file follow each other. */
static struct task *list_tasks(const struct profile *profile, bool retry, size_t *count)
{
	struct task *tasks = xcalloc(profile->modules.count, sizeof(*tasks));
	int *results = names_results(profile);

	for (uint32_t i = 0; i < profile->modules.count; i++)
		tasks[i] = (struct task){
			.module = &profile->modules.items[i], .row = i, .result = results[i] };
	free(results);
	for (uint32_t i = 1; i < profile->locations.count; i++) {
		const struct profile_location *location = &profile->locations.items[i];

		if (can_improve(&tasks[location->module], retry))
			*array_push(&tasks[location->module].places) =
				(struct place){ location->offset, i };
	}
	for (size_t i = 0; i < profile->mappings.count; i++)
		choose_mapping(&tasks[profile->mappings.items[i].module].mapping,
			       &profile->mappings.items[i]);
	*count = 0;
	for (size_t i = 0; i < profile->modules.count; i++) {
		if (tasks[i].places.count)
			tasks[(*count)++] = tasks[i];
	}
	array_sort(tasks, *count, sizeof(*tasks), compare_tasks);
	return tasks;
}

static void show_download(const char *build_id)
{
	if (build_id)
		say_progress("Asking debuginfod for %s.", build_id);
	else
		say_clear_progress();
}

static size_t name_modules(struct profile *profile, struct tb7_writer *writer,
			   const struct namer *namer, bool retry)
{
	struct naming naming = {
		.namer = namer,
		.scope = { namer->search_dirs, { !namer->no_lines, show_download } },
		.reserve_ns = LOOKUP_RESERVE_NS,
	};
	size_t count, end;
	struct task *tasks = list_tasks(profile, retry, &count);

	name_rows_init(&naming.rows, profile, writer);
	for (size_t first = 0; first < count; first = end) {
		end = first + 1;
		if (tasks[first].module->kind == TB7_MODULE_KERNEL) {
			name_kernel(&naming, &tasks[first]);
			continue;
		}
		while (end < count && !compare_files(tasks[first].module, tasks[end].module))
			end++;
		name_file(&naming, &tasks[first], end - first);
	}
	if (!namer->no_lines && (!namer->late || is_same_boot(profile)))
		describe_kernel_modules(&naming);
	for (size_t i = 0; i < count; i++)
		free(tasks[i].places.items);
	kallsyms_free(naming.kallsyms);
	free(tasks);
	name_rows_free(&naming.rows);
	return naming.nr_improved;
}

size_t names_improve(struct profile *profile, struct tb7_writer *writer, const struct namer *namer)
{
	return name_modules(profile, writer, namer, true);
}

int names_append(int fd, struct tb7_writer *writer, const struct namer *namer, struct error *err)
{
	struct profile *profile = profile_load_for_naming(fd, "the result file", err);

	if (!profile)
		return -1;
	names_improve(profile, writer, namer);
	profile_free(profile);
	return 0;
}

void names_complete(struct profile *profile, const char *const *search_dirs)
{
	struct namer namer = { .late = true, .search_dirs = search_dirs };
	bool retry = search_dirs && *search_dirs;

	if (retry || names_were_put_off(profile))
		name_modules(profile, NULL, &namer, retry);
}

void names_look_up(struct lookup *lookup, const struct profile *profile, uint32_t module,
		   const uint64_t *offsets, size_t count, const char *const *search_dirs)
{
	uint64_t reserve_ns = LOOKUP_RESERVE_NS;
	struct lookup_request request = {
		.scope = &(struct search_scope){ search_dirs, { true, show_download } },
		.reserve_ns = &reserve_ns,
		.module = &profile->modules.items[module],
		.held_fd = -1,
		.offsets = offsets,
		.count = count,
	};

	for (size_t i = 0; i < profile->mappings.count; i++) {
		if (profile->mappings.items[i].module == module)
			choose_mapping(&request.mapping, &profile->mappings.items[i]);
	}
	lookup_run(lookup, &request);
}
