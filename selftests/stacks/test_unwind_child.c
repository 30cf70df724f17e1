// SPDX-License-Identifier: GPL-2.0
/* The collector's side of the child that makes unwind rules, asked about this very process. */
#include <fcntl.h>

#include "lib/harness.h"

#include <dlfcn.h>

#include "collect/local_host.h"
#include "record/unwind_child.h"
#include "record/user_stack.h"
#include "source/perf/synthesize.h"

enum fault { CRASH, HANG, GARBAGE, SHORT_REPLY };

static uint32_t bad_module;
static enum fault fault;

static size_t serve_badly(void *context, int fd)
{
	struct unwind_child *child = context;

	if (child->request.module != bad_module)
		return unwind_child_serve(child, fd);
	if (fault == CRASH)
		_exit(1);
	while (fault == HANG)
		pause();
	memset(&child->reply, 0xff, sizeof(child->reply));
	child->reply.rule.kind = RULE_TABLE;
	for (size_t i = 0; i < RULE_BLOCK_RULES; i++)
		child->reply.block.rules[i].kind = RULE_TABLE;
	return fault == GARBAGE ? sizeof(child->reply) : 3;
}

FIXTURE(child) {
	int sink;
	struct tb7_writer *writer;
	struct machine machine;
	struct resolver resolver;
	struct unwinder unwinder;
	struct process *process;
};

FIXTURE_VARIANT(child) {
	enum fault fault;
};

FIXTURE_VARIANT_ADD(child, crashes) { CRASH };
FIXTURE_VARIANT_ADD(child, hangs) { HANG };
FIXTURE_VARIANT_ADD(child, sends_garbage) { GARBAGE };
FIXTURE_VARIANT_ADD(child, sends_too_little) { SHORT_REPLY };

static void take_record(void *machine, unsigned int cpu __attribute__((unused)),
			const struct sep_record *record)
{
	if (record->type == SEP_RECORD_MAP)
		machine_map(machine, (const struct sep_map *)record, UINT64_MAX);
}

FIXTURE_SETUP(child)
{
	struct sep_record who = { .pid = (uint32_t)getpid(), .tid = (uint32_t)getpid() };

	self->sink = open("/dev/null", O_WRONLY | O_CLOEXEC);
	self->writer = tb7_writer_new(self->sink);
	machine_init(&self->machine, self->writer, &local_host);
	resolver_init(&self->resolver, &self->machine, NULL);
	unwinder_init(&self->unwinder, &self->resolver);
	synthesize_process(getpid(), true, take_record, &self->machine);
	self->process = machine_sampled(&self->machine, &who)->process;
	self->unwinder.rules.server.serve = serve_badly;
	fault = variant->fault;
}

FIXTURE_TEARDOWN(child)
{
	unwinder_free(&self->unwinder);
	resolver_free(&self->resolver);
	machine_free(&self->machine);
	tb7_writer_free(self->writer);
	close(self->sink);
}

static const struct mapping *mapping_of(FIXTURE_DATA(child) *self, uint64_t address)
{
	resolve_user(&self->resolver, self->process, address);
	return maps_find(&self->process->maps, address);
}

static uint64_t address_of(const char *function)
{
	return (uintptr_t)dlsym(RTLD_NEXT, function);
}

static unsigned int kind_at(FIXTURE_DATA(child) *self, const char *function)
{
	uint64_t address = address_of(function);

	return unwind_cache_get(&self->unwinder.rules, self->process, mapping_of(self, address),
				address, ASK_EXACT)->kind;
}

TEST_F(child, and_only_that_file_loses_its_rules)
{
	const struct sandbox_server *server = &self->unwinder.rules.server;
	pid_t last;

	bad_module = mapping_of(self, address_of("elf_begin"))->module;
	EXPECT_EQ(RULE_TABLE, kind_at(self, "getopt"));
	EXPECT_EQ(RULE_NO_FILE, kind_at(self, "elf_begin"));
	EXPECT_EQ(RULE_TABLE, kind_at(self, "mktime"));
	EXPECT_EQ(RULE_TABLE, kind_at(self, "dwarf_next_cfi"));
	last = server->pid;
	EXPECT_EQ(RULE_NO_FILE, kind_at(self, "gelf_getsym"));
	EXPECT_EQ(last, server->pid);
	EXPECT_GT(unwinder_child_time(&self->unwinder), 0);
}

TEST_HARNESS_MAIN
