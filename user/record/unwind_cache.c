// SPDX-License-Identifier: GPL-2.0
#include "unwind/rules.h"

#include <unistd.h>
#include <xxhash.h>

#include "symbols/image.h"
#include "symbols/vdso.h"

#define MAX_DISTINCT	32768
#define MAX_TABLE_SIZE	(256U << 20)
#define MAX_CREDIT	(4 * (int64_t)NSEC_PER_SEC)

static const struct unwind_rule unreadable = { .kind = RULE_UNREADABLE };

void rules_init(struct rules *rules, struct files *files)
{
	*rules = (struct rules){ .files = files, .credit = MAX_CREDIT };
	intern_init(&rules->places);
	intern_init(&rules->hashes);
}

static void forget_tables(struct rules *rules)
{
	for (size_t i = 0; i < rules->modules.count; i++)
		unwind_table_close(rules->modules.items[i].table);
	rules->modules.count = 0;
	rules->table_size = 0;
}

static void forget_rules(struct rules *rules)
{
	intern_free(&rules->places);
	intern_free(&rules->hashes);
	intern_init(&rules->places);
	intern_init(&rules->hashes);
	rules->distinct.count = 0;
}

void rules_free(struct rules *rules)
{
	forget_tables(rules);
	intern_free(&rules->places);
	intern_free(&rules->hashes);
	free(rules->distinct.items);
	free(rules->modules.items);
}

/* However slow a file is to make rules from, half of the time is left for draining. */
void rules_renew(struct rules *rules, uint64_t time)
{
	if (time <= rules->time)
		return;
	if ((time - rules->time) / 2 < (uint64_t)(MAX_CREDIT - rules->credit))
		rules->credit += (int64_t)((time - rules->time) / 2);
	else
		rules->credit = MAX_CREDIT;
	rules->time = time;
}

static int64_t cpu_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * (int64_t)NSEC_PER_SEC + now.tv_nsec;
}

static int reopen(const struct process *process, const struct mapping *mapping)
{
	struct binary_mapping where = { process->pid, mapping->start, mapping->end,
					mapping->wall_time };

	if (mapping->file->kind == TB7_MODULE_VDSO)
		return vdso_open(files_is_vdso32(mapping->file));
	return binary_open_mapped(&mapping->file->identity, &where);
}

static bool is_unchanged(const struct mapped_file *file, int fd)
{
	return file->kind == TB7_MODULE_VDSO || binary_has_stamp(fd, file->stamp);
}

static struct rule_module open_module(const struct mapped_file *file, int fd)
{
	struct rule_module module = { .opened = fd >= 0 };
	char magic[SELFMAG];
	struct image image;

	if (pread(fd, magic, sizeof(magic), 0) != sizeof(magic))
		return module;
	module.foreign = memcmp(magic, ELFMAG, SELFMAG) != 0;
	if (image_open(&image, fd)) {
		module.table = unwind_table_open(image.elf);
		image_close(&image);
	}
	if (is_unchanged(file, fd))
		return module;
	unwind_table_close(module.table);
	return (struct rule_module){ .opened = true };
}

static struct rule_module module_of(struct rules *rules, const struct mapping *mapping, int fd)
{
	struct rule_module module;
	size_t size;

	if (mapping->module < rules->modules.count && rules->modules.items[mapping->module].opened)
		return rules->modules.items[mapping->module];
	module = open_module(mapping->file, fd);
	size = module.table ? module.table->size : 0;
	if (rules->table_size + size > MAX_TABLE_SIZE)
		forget_tables(rules);
	rules->table_size += size;
	while (rules->modules.count <= mapping->module)
		*array_push(&rules->modules) = (struct rule_module){};
	rules->modules.items[mapping->module] = module;
	return module;
}

/* A large program has a few thousand different rules, at millions of addresses. */
static uint32_t share(struct rules *rules, const struct unwind_rule *rule)
{
	XXH128_hash_t hash = XXH3_128bits(rule, sizeof(*rule));
	struct intern_slot *slot = intern_find(&rules->hashes, hash.low64, (uint32_t)hash.high64);

	if (slot->row)
		return slot->row;
	*array_push(&rules->distinct) = *rule;
	return intern_fill(&rules->hashes, slot, (struct intern_slot){
		hash.low64, (uint32_t)hash.high64, (uint32_t)rules->distinct.count });
}

const struct unwind_rule *rules_make(struct rules *rules, const struct process *process,
				     const struct mapping *mapping, uint64_t address,
				     enum rule_question question)
{
	int held = files_held(rules->files, mapping->module), fd;
	struct unwind_rule rule = unreadable;
	uint64_t offset = address - mapping->bias;
	struct rule_module module;
	uint32_t row;

	if (rules->credit < 0)
		return &unreadable;
	rules->credit += cpu_time();
	fd = held >= 0 ? held : reopen(process, mapping);
	module = module_of(rules, mapping, fd);
	if (module.table)
		derive_rule(module.table, fd, offset, question, &rule);
	else if (module.foreign)
		rule.kind = RULE_NONE;
	if (fd != held)
		close(fd);
	rules->credit -= cpu_time();

	if (rules->distinct.count == MAX_DISTINCT)
		forget_rules(rules);
	row = share(rules, &rule);
	intern_fill(&rules->places, rules_slot(rules, mapping, address, question),
		    (struct intern_slot){ offset * NR_QUESTIONS + question, mapping->module, row });
	return &rules->distinct.items[row - 1];
}
