// SPDX-License-Identifier: GPL-2.0
#include "profile/symbolize.h"

#include <sys/param.h>

#include "base/log.h"
#include "profile/missing_symbols.h"
#include "profile/stack.h"
#include "profile/symbolize_rows.h"
#include "symbols/kallsyms.h"
#include "sys/host.h"

struct wanted {
	uint64_t offset;
	uint32_t location;
};

/* A row of modules that is to be symbolized. */
struct job {
	const struct tb7_module *module;
	const struct tb7_mapping *mapping;
	uint32_t row;
	int result;		/* so far: see symbolization_results() */

	ARRAY(struct wanted) wanted;
};

struct pass {
	const struct symbolizer *symbolizer;
	struct symbol_rows rows;
	struct search_scope scope;
	struct kallsyms *kallsyms;	/* once it is needed */
	uint64_t reserve_ns;
	size_t nr_improved;
};

static int compare_offsets(const void *left, const void *right)
{
	const struct wanted *a = left, *b = right;

	return compare_u64(a->offset, b->offset);
}

static void begin_rows(struct pass *pass, const struct job *job)
{
	array_sort(job->wanted.items, job->wanted.count, sizeof(struct wanted), compare_offsets);
	pass->rows.row.module = job->row;
}

static void end_rows(struct pass *pass, const struct job *job, enum tb7_symbols_result result)
{
	static const char *const results[] = {
		[TB7_SYMBOLS_MISSING] = "no symbols, as it was not found",
		[TB7_SYMBOLS_UNREADABLE] = "no symbols, as it could not be read",
		[TB7_SYMBOLS_STRIPPED] = "only the symbols that a stripped file has",
		[TB7_SYMBOLS_FOUND] = "symbols, and no source lines",
		[TB7_SYMBOLS_WITH_LINES] = "symbols and source lines",
	};

	log_debug("%s: %s", job->module->path, results[result]);
	symbol_rows_end(&pass->rows, result);
	pass->nr_improved += result >= TB7_SYMBOLS_STRIPPED && (int)result > job->result;
}

/* The addresses of the jobs' locations, ascending and without repeats. To be freed. */
static uint64_t *addresses_of(const struct job *jobs, size_t nr_jobs, uint64_t base,
			      size_t *count)
{
	ARRAY(uint64_t) addresses = {};

	for (const struct job *job = jobs; job < jobs + nr_jobs; job++) {
		array_for_each(wanted, &job->wanted)
			*array_push(&addresses) = base + wanted->offset;
	}
	*count = addresses_sort(addresses.items, addresses.count);
	return addresses.items;
}

struct kernel_pass {
	struct pass *pass;
	uint64_t base;
	bool named;
};

static void found_in_kernel(void *context, uint64_t address, const struct symbol *symbol)
{
	struct kernel_pass *kernel = context;
	struct symbol moved = *symbol;

	if (kernel->pass->symbolizer->late && symbol->owner[0])
		return;
	moved.start -= kernel->base;
	symbol_rows_symbol(&kernel->pass->rows, address - kernel->base, &moved);
	kernel->named = true;
}

/* A function of a kernel module. */
static bool is_of_a_module(const struct profile *profile, const struct tb7_symbol *row)
{
	return profile->modules.items[row->module].kind == TB7_MODULE_KERNEL_CODE &&
	       row->owner[0] && strcmp(row->owner, "bpf") != 0;
}

/* Reading /proc/kallsyms is slow, so it is read once, and no further than needed. */
static struct kallsyms *kernel_list(struct pass *pass, bool to_describe)
{
	const struct profile *profile = pass->rows.profile;
	uint64_t until = 0;

	if (pass->kallsyms)
		return pass->kallsyms;
	array_for_each(location, &profile->locations) {
		const struct tb7_module *module = &profile->modules.items[location->module];

		if (module->kind == TB7_MODULE_KERNEL)
			until = MAX(until, module->base + location->offset);
	}
	for (size_t i = 0; i < profile->symbols.count && !pass->symbolizer->no_lines; i++) {
		if (is_of_a_module(profile, &profile->symbols.items[i]))
			until = UINT64_MAX;
	}
	pass->kallsyms = kallsyms_load(KALLSYMS_PATH, until, to_describe);
	return pass->kallsyms;
}

static bool ask_driver_at(const struct symbolizer *symbolizer, uint64_t address,
			  struct sep_symbol *answer)
{
	*answer = (struct sep_symbol){ .address = address };
	if (!symbolizer->kernel_symbol(symbolizer->context, answer))
		return false;
	answer->name[sizeof(answer->name) - 1] = '\0';
	answer->module[sizeof(answer->module) - 1] = '\0';
	return true;
}

static void ask_driver(struct pass *pass, const struct symbol_query *query)
{
	struct sep_symbol answer, next;
	struct symbol symbol = {};
	bool found;

	for (size_t i = 0; i < query->count; i++) {
		uint64_t address = query->addresses[i];

		if (address - symbol.start >= symbol.size) {
			symbol.size = 0;
			if (!ask_driver_at(pass->symbolizer, address, &answer))
				continue;
			symbol = (struct symbol){ answer.start, answer.size, answer.name,
						  .owner = answer.module };
			found = ask_driver_at(pass->symbolizer, answer.start + answer.size, &next);
			kallsyms_describe(kernel_list(pass, true), &symbol,
					  found ? next.name : NULL);
		}
		if (address - symbol.start < symbol.size)
			query->found(query->context, address, &symbol);
	}
}

bool profile_is_of_this_boot(const struct profile *profile)
{
	struct host host;

	host_describe(&host);
	return host.boot_id[0] && !strcmp(host.boot_id, profile->run.boot_id);
}

static void symbolize_kernel(struct pass *pass, const struct job *job)
{
	struct kernel_pass kernel = { pass, .base = job->module->base };
	struct symbol_query query = { .found = found_in_kernel, .context = &kernel };
	uint64_t __autofree *addresses = addresses_of(job, 1, kernel.base, &query.count);

	query.addresses = addresses;
	begin_rows(pass, job);
	if (pass->symbolizer->kernel_symbol)
		ask_driver(pass, &query);
	else if (!pass->symbolizer->late || profile_is_of_this_boot(pass->rows.profile))
		kallsyms_search(kernel_list(pass, false), &query);
	if (kernel.named || job->result == SYMBOLIZATION_UNTRIED)
		end_rows(pass, job, kernel.named ? TB7_SYMBOLS_FOUND : TB7_SYMBOLS_MISSING);
}

/* Kernel modules were symbolized during the run. This adds which names are ambiguous or folded. */
static void describe_kernel_modules(struct pass *pass)
{
	const struct profile *profile = pass->rows.profile;
	size_t count = profile->symbols.count;
	bool __autofree *settled = xcalloc(profile->modules.count, sizeof(*settled));

	/* Skip a module that has those details already, or whose symbols were withdrawn. */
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
		kallsyms_describe(kernel_list(pass, true), &symbol, NULL);
		symbol.start = row.start;
		if (symbol.origin && (symbol.is_ambiguous || symbol.nr_others))
			symbol_rows_replace(&pass->rows, (uint32_t)row.module, &symbol);
	}
}

static void take_lookup(struct pass *pass, const struct job *job,
			const struct lookup_request *request, const struct lookup *lookup)
{
	begin_rows(pass, job);
	array_for_each(wanted, &job->wanted) {
		size_t rank = address_rank(request->offsets, request->count, wanted->offset);
		const struct lookup_answer *answer = &lookup->answers[rank];

		/* Keep earlier names over a nameless range: their debug file may be gone now. */
		if (answer->symbol.name &&
		    (answer->symbol.name[0] || job->result < TB7_SYMBOLS_STRIPPED))
			symbol_rows_symbol(&pass->rows, wanted->offset, &answer->symbol);
		if (answer->nr_lines)
			symbol_rows_lines(&pass->rows, wanted->location,
					  lookup->lines.items + answer->line, answer->nr_lines);
	}
	end_rows(pass, job, lookup->result);
}

static void choose_mapping(const struct tb7_mapping **best, const struct tb7_mapping *mapping)
{
	if (mapping && (!*best || mapping->offset < (*best)->offset ||
			(mapping->offset == (*best)->offset && mapping->length > (*best)->length)))
		*best = mapping;
}

/* @jobs are the module rows of one file, which is read once for them all. */
static void symbolize_file(struct pass *pass, const struct job *jobs, size_t nr_jobs)
{
	const struct symbolizer *symbolizer = pass->symbolizer;
	struct lookup_request request = {
		.scope = &pass->scope,
		.reserve_ns = &pass->reserve_ns,
		.module = jobs->module,
		.held_fd = -1,
		.no_lines = symbolizer->no_lines,
		.names_only = symbolizer->names_only,
		.has_callers = profile_took_stacks(pass->rows.profile),
	};
	uint64_t __autofree *offsets = addresses_of(jobs, nr_jobs, 0, &request.count);
	struct lookup lookup;

	request.offsets = offsets;
	for (size_t i = 0; i < nr_jobs; i++) {
		if (request.held_fd < 0 && symbolizer->held_file)
			request.held_fd = symbolizer->held_file(symbolizer->context, jobs[i].row);
		choose_mapping(&request.mapping, jobs[i].mapping);
	}
	lookup_run(&lookup, &request);
	for (size_t i = 0; i < nr_jobs; i++) {
		if ((int)lookup.result > jobs[i].result)
			take_lookup(pass, &jobs[i], &request, &lookup);
	}
	lookup_free(&lookup);
}

static int compare_files(const struct tb7_module *a, const struct tb7_module *b)
{
	return compare_u64(a->kind, b->kind) ?: strcmp(a->path, b->path) ?:
	       strcmp(a->build_id, b->build_id) ?: compare_u64(a->inode, b->inode) ?:
	       compare_u64(a->size, b->size) ?: compare_u64(a->mtime, b->mtime);
}

static int compare_jobs(const void *left, const void *right)
{
	const struct job *a = left, *b = right;

	return compare_files(a->module, b->module) ?: compare_u64(a->row, b->row);
}

/* JIT code and kernel modules are left out: they were symbolized while they were loaded. */
static bool can_improve(const struct job *job, bool retry)
{
	if (job->result != SYMBOLIZATION_UNTRIED && !retry)
		return false;
	if (job->module->kind == TB7_MODULE_KERNEL)
		return job->result < TB7_SYMBOLS_FOUND;
	return (job->module->kind == TB7_MODULE_FILE || job->module->kind == TB7_MODULE_VDSO) &&
	       job->result < TB7_SYMBOLS_WITH_LINES;
}

/* The modules to symbolize, sorted so that the rows of one file are adjacent. To be freed. */
static struct job *list_jobs(const struct profile *profile, bool retry, size_t *count)
{
	struct job *jobs = xcalloc(profile->modules.count, sizeof(*jobs));
	int __autofree *results = symbolization_results(profile);

	for (uint32_t i = 0; i < profile->modules.count; i++)
		jobs[i] = (struct job){
			.module = &profile->modules.items[i], .row = i, .result = results[i] };
	for (uint32_t i = 1; i < profile->locations.count; i++) {
		const struct profile_location *location = &profile->locations.items[i];

		if (can_improve(&jobs[location->module], retry))
			*array_push(&jobs[location->module].wanted) =
				(struct wanted){ location->offset, i };
	}
	array_for_each(mapping, &profile->mappings)
		choose_mapping(&jobs[mapping->module].mapping, mapping);
	*count = 0;
	for (size_t i = 0; i < profile->modules.count; i++) {
		if (jobs[i].wanted.count)
			jobs[(*count)++] = jobs[i];
	}
	array_sort(jobs, *count, sizeof(*jobs), compare_jobs);
	return jobs;
}

static void show_download(const char *build_id)
{
	if (build_id)
		log_progress("Asking debuginfod for %s.", build_id);
	else
		log_clear_progress();
}

struct search_scope symbolize_scope(const char *const *search_dirs)
{
	return (struct search_scope){ search_dirs, { true, show_download } };
}

size_t symbolize_again(struct profile *profile, struct tb7_writer *writer,
		       const struct symbolizer *symbolizer)
{
	struct pass pass = {
		.symbolizer = symbolizer,
		.kallsyms = symbolizer->kallsyms,
		.scope = { symbolizer->search_dirs, { !symbolizer->no_lines, show_download } },
		.reserve_ns = LOOKUP_RESERVE_NS,
	};
	size_t count, end;
	struct job __autofree *jobs = list_jobs(profile, !symbolizer->only_untried, &count);

	symbol_rows_init(&pass.rows, profile, writer);
	for (size_t first = 0; first < count; first = end) {
		end = first + 1;
		if (jobs[first].module->kind == TB7_MODULE_KERNEL) {
			symbolize_kernel(&pass, &jobs[first]);
			continue;
		}
		while (end < count && !compare_files(jobs[first].module, jobs[end].module))
			end++;
		symbolize_file(&pass, &jobs[first], end - first);
	}
	if (!symbolizer->no_lines && (!symbolizer->late || profile_is_of_this_boot(profile)))
		describe_kernel_modules(&pass);
	for (size_t i = 0; i < count; i++)
		free(jobs[i].wanted.items);
	if (!symbolizer->kallsyms)
		kallsyms_free(pass.kallsyms);
	symbol_rows_free(&pass.rows);
	return pass.nr_improved;
}

int symbolize_append(int fd, struct tb7_writer *writer, const struct symbolizer *symbolizer,
		     struct error *err)
{
	struct profile *profile = profile_load_for_symbolizing(fd, "the result file", err);

	if (!profile)
		return -1;
	symbolize_again(profile, writer, symbolizer);
	profile_free(profile);
	return 0;
}

void symbolize_addresses(struct lookup *lookup, const struct profile *profile, uint32_t module,
			 const uint64_t *offsets, size_t count, const char *const *search_dirs,
			 bool no_lines)
{
	uint64_t reserve_ns = LOOKUP_RESERVE_NS;
	struct search_scope scope = symbolize_scope(search_dirs);
	struct lookup_request request = {
		.scope = &scope,
		.reserve_ns = &reserve_ns,
		.module = &profile->modules.items[module],
		.held_fd = -1,
		.offsets = offsets,
		.count = count,
		.no_lines = no_lines,
	};

	array_for_each(mapping, &profile->mappings) {
		if (mapping->module == module)
			choose_mapping(&request.mapping, mapping);
	}
	lookup_run(lookup, &request);
}
