// SPDX-License-Identifier: GPL-2.0
/* From -ec, -atype, -lbr and -sam to the events of a request, on CPUs that are not here. */
#include <ctype.h>
#include <fnmatch.h>

#include "base/log.h"
#include "base/util.h"
#include "cli/events.h"
#include "events/names.h"
#include "lib/harness.h"
#include "metrics/metrics.h"

#define BOTH (SEP_EVENT_USER | SEP_EVENT_KERNEL)

static struct request request;
static struct error err;
static struct event *const events = request.events.events;

static int ask(const char *cpu, const char *line)
{
	char *text = concat("sep ", line, NULL), **argv = buildargv(text);
	struct options options;
	int result;

	log_set_quiet(true);
	result = processor_pretend(cpu, &err) ?: options_parse(&options, argv, &err);
	if (!result) {
		request = (struct request){ .counting = options.command == CMD_COUNT };
		result = read_events(&options, &request, &err);
		options_free(&options);
	}
	if (!result) {
		events_set_periods(&request.events, 1000, 2000000);
		events_set_periods(&request.fallback, 1000, 2000000);
	}
	freeargv(argv);
	free(text);
	return result;
}

static bool takes(const char *cpu, const char *line)
{
	if (!ask(cpu, line))
		return true;
	printf("# %s: %s\n", cpu, err.text);
	return false;
}

static bool refuses(const char *cpu, const char *line, const char *words)
{
	return ask(cpu, line) && strstr(err.text, words);
}

#define ASK(cpu, line)			ASSERT_TRUE(takes(cpu, line))
#define REFUSED(cpu, line, words)	EXPECT_TRUE(refuses(cpu, line, words))

TEST(the_bits_of_perfmon_version_6)
{
	ASK("alderlake", "-start -ec r2010020001c4:inv");
	EXPECT_EQ(0x2010028001c4, events[0].spec.config);
	EXPECT_EQ(0x2010028001c4, events[0].aliases[0].config);
	REFUSED("alderlake", "-start -ec r20000001c4", "sets bits outside");
	REFUSED("amdzen4", "-start -ec r10000001c4", "sets bits outside");
}

TEST(the_line_that_llvm_documents)
{
	ASK("skylake", "-start -lbr no_filter:usr -ec BR_INST_RETIRED.NEAR_TAKEN:PRECISE=YES:SA=1000003:pdir:lbr:USR=YES");
	EXPECT_STREQ("BR_INST_RETIRED.NEAR_TAKEN", events[0].name);
	EXPECT_EQ(0, memcmp(&events[0].spec, &(struct sep_event){
		.kind = SEP_EVENT_RAW, .flags = SEP_EVENT_USER, .config = 0x20c4, .period = 1000003,
		.branches = SEP_BRANCH_ANY | SEP_BRANCH_USER, .precise = 3, .counters = 0xf,
	}, sizeof(struct sep_event)));
	EXPECT_EQ(0, request.fallback.count);
}

TEST(a_script_of_branches_needs_them)
{
	REFUSED("skylake", "-start -perf-script ip,brstack -ec cycles", "-lbr");
	ASK("skylake", "-start -perf-script ip,brstack -ec cycles:lbr");
}

TEST(modifiers)
{
	ASK("skylake", "-start -ec uops_issued.any:inv:CMASK=1:e,UOPS_ISSUED.STALL_CYCLES:inv=0,cycles:cmask=2,uops_issued.any");
	EXPECT_EQ(0x184010e, events[0].spec.config);
	EXPECT_STREQ("UOPS_ISSUED.ANY:cmask=1:inv:e", events[0].name);
	EXPECT_EQ(0x100010e, events[1].spec.config);
	EXPECT_TRUE(events[2].spec.kind == SEP_EVENT_RAW && events[2].spec.config == 0x200003c);
	EXPECT_STREQ("UOPS_ISSUED.ANY", events[3].name);
	ASK("amdzen4", "-start -ec instructions:cmask=1,cycles:cmask=1");
	EXPECT_TRUE(events[0].spec.config == 0x10000c0 && events[1].spec.config == 0x1000076);

	REFUSED("skylake", "-start -ec cycles:cmask=256", "0 to 255");
	REFUSED("skylake", "-start -ec cpu-clock:inv", "cannot take :inv");
	REFUSED("skylake", "-start -ec cpu-clock:lbr", "hardware events");
	REFUSED("icelake", "-start -ec TOPDOWN.SLOTS:cmask=1", "general counter");
	REFUSED("skylake", "-start -ec cycles:sa=1000:sa=2000", "two values");
	REFUSED("skylake", "-start -ec UOPS_ISSUED.ANY,uops_issued.any", "twice");
	REFUSED("amdzen4", "-start -ec cycles:PRECISE=YES", "IBS");
}

TEST(the_letters_of_perf)
{
	static const char *const pairs[][2] = {
		{ "cycles:u", "cycles:USR=YES" },
		{ "cycles:K", "cycles:OS" },
		{ "cycles:ku", "cycles" },
		{ "cycles:upp:sa=5000", "cycles:sa=5000:PRECISE:USR" },
		{ "cycles:PPk", "cycles:PRECISE:OS" },
		{ "cycles:ppp", "cycles:pdir" },
		{ "{cycles:e}:u", "cycles:e:USR" },
		{ "MEM_TRANS_RETIRED.LOAD_LATENCY_GT_64:p",
		  "MEM_TRANS_RETIRED.LOAD_LATENCY_GT_64" },
		{ "cpu-clock:ppp", "cpu-clock" },
		{ "Faults:uP", "page-faults:USR" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		char __autofree *theirs = concat("-start -ec ", pairs[i][0], NULL);
		char __autofree *ours = concat("-start -ec ", pairs[i][1], NULL);
		struct event first;

		ASK("skylake", theirs);
		first = events[0];
		ASK("skylake", ours);
		EXPECT_STREQ(events[0].name, first.name);
		EXPECT_EQ(0, memcmp(&events[0].spec, &first.spec, sizeof(first.spec)))
			TH_LOG("%s", theirs);
	}
	ASK("skylake", "-start -ec cycles:u,cycles:kp,{branches,instructions}:P");
	EXPECT_STREQ("cycles:u", events[0].name);
	EXPECT_STREQ("cycles:k", events[1].name);
	EXPECT_TRUE(events[1].spec.precise == 1 && !events[1].most_precise);
	EXPECT_TRUE(events[2].most_precise && events[3].most_precise);
	ASK("amdzen4", "-start -ec cycles:P");
	EXPECT_EQ(0, events[0].spec.precise);
	REFUSED("amdzen4", "-start -ec cycles:pp", "IBS");
	REFUSED("skylake", "-start -ec cycles:pppp", "most precise");
	REFUSED("skylake", "-start -ec cycles:u:USR=NO", "two values");
	REFUSED("skylake", "-start -ec cycles:uH", "unknown modifier");
	REFUSED("skylake", "-start -ec cyles:u", "Did you mean cycles");
	REFUSED("skylake", "-start -ec {cycles,branches", "bad group");
}

TEST(software_events_beside_an_analysis)
{
	char label[128];

	ASK("skylake", "-start -atype hotspots -ec faults");
	events_label(&request.fallback, label, sizeof(label));
	EXPECT_STREQ("cpu-clock,page-faults", label);
	EXPECT_EQ(1, request.fallback.events[1].spec.period);
	EXPECT_FALSE(events_label_has_hardware("cpu-clock,page-faults:u,sched:sched_switch,wait"));
	EXPECT_TRUE(events_label_has_hardware("page-faults,cycles:OS"));
}

TEST(precise_events)
{
	ASK("skylake", "-start -ec MEM_INST_RETIRED.ALL_LOADS,MEM_INST_RETIRED.ALL_LOADS:precise,MEM_TRANS_RETIRED.LOAD_LATENCY_GT_64");
	EXPECT_TRUE(events[0].spec.flags == BOTH && !events[0].spec.precise);
	EXPECT_TRUE(events[1].spec.flags == (BOTH | SEP_EVENT_MEMORY) &&
		    events[1].spec.precise == 2);
	EXPECT_STREQ("MEM_INST_RETIRED.ALL_LOADS:PRECISE", events[1].name);
	EXPECT_TRUE(events[2].spec.flags & SEP_EVENT_MEMORY && events[2].spec.config1 == 64);
	REFUSED("skylake", "-start -ec MEM_TRANS_RETIRED.LOAD_LATENCY_GT_64:PRECISE=NO",
		"only when");
}

TEST(branch_records)
{
	ASK("skylake", "-start -lbr call_stack:usr");
	EXPECT_EQ(SEP_BRANCH_CALL_STACK | SEP_BRANCH_USER, events[0].spec.branches);
	EXPECT_TRUE(request.stacks == STACKS_LBR && !events[1].spec.branches);
	EXPECT_EQ(0, request.fallback.count);
	ASK("skylake", "-start -lbr JCC -ec cycles,branches:lbr:OS");
	EXPECT_EQ(0, events[0].spec.branches);
	EXPECT_EQ(SEP_BRANCH_CONDITIONAL | SEP_BRANCH_KERNEL, events[1].spec.branches);
	REFUSED("skylake", "-start -lbr call_stack:usr -g", "stacks itself");
	REFUSED("skylake", "-start -lbr call_stack:os", "call_stack:usr");
	REFUSED("skylake", "-start -lbr usr", "no_filter");
	REFUSED("skylake", "-start -lbr no_filter -ec cpu-clock", "hardware event");
}

TEST(the_factor_scales_every_period)
{
	ASK("skylake", "-start -sam 0.5 -ec cycles,cpu-clock,branches:sa=1000,UOPS_ISSUED.ANY,r00c5:sa=200");
	EXPECT_EQ(1000000, events[0].spec.period);
	EXPECT_EQ(500000, events[1].spec.period);
	EXPECT_EQ(500, events[2].spec.period);
	EXPECT_EQ(1000002, events[3].spec.period);
	EXPECT_EQ(SEP_MIN_PERIOD, events[4].spec.period);
	ASK("skylake", "-start -sam 4 -atype threading");
	EXPECT_EQ(4000000, request.fallback.events[0].spec.period);
	EXPECT_EQ(1, request.fallback.events[1].spec.period);
	REFUSED("skylake", "-start -sam 0", "0.001 to 1000");
}

TEST(each_type_of_core_has_its_encoding)
{
	ASK("alderlake", "-start -ec BR_INST_RETIRED.NEAR_TAKEN:cmask=1:sa=5000,TOPDOWN_BE_BOUND.ALL,r00c4,cycles");
	ASSERT_EQ(1, events[0].nr_aliases);
	EXPECT_TRUE(events[0].spec.config == 0x10020c4 && events[0].aliases[0].config == 0x100c0c4);
	EXPECT_TRUE(events[0].spec.counters == 0xff && events[0].aliases[0].counters == 0x3f);
	EXPECT_TRUE(events[0].aliases[0].period == 5000 && events[0].aliases[0].flags == BOTH);
	EXPECT_NE(events[0].spec.pmu_type, events[0].aliases[0].pmu_type);
	EXPECT_TRUE(!events[1].nr_aliases &&
		    events[1].spec.pmu_type == events[0].aliases[0].pmu_type);
	EXPECT_TRUE(events[2].nr_aliases == 1 && events[2].aliases[0].config == 0xc4);
	EXPECT_TRUE(!events[3].nr_aliases && !events[3].spec.pmu_type);
	EXPECT_EQ(6, events_count_encodings(&request.events));
}

TEST(lists_as_people_paste_them)
{
	static const char *const lists[] = {
		"'\"UOPS_ISSUED.ANY\":sa=5000, \"cycles\"'",
		"' ,uops_issued.any : SA = 5000,,cycles,'",
		"'UOPS_ISSUED.ANY:sa=5000 cycles'",
		"'UOPS_ISSUED.ANY:sa=5000\r\ncycles\r\n'",
		"'\u201cUOPS_ISSUED.ANY\u201d:sa=5000,\u00a0\u2018cycles\u2019'",
		"'\ufeffUOPS_ISSUED.ANY:sa=5000;cycles'",
	};

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		char line[128];

		snprintf(line, sizeof(line), "-start -ec %s", lists[i]);
		ASK("skylake", line);
		EXPECT_TRUE(request.events.count == 2 && events[0].spec.period == 5000);
		EXPECT_STREQ("cycles", events[1].name);
	}
}

TEST(every_name_of_every_table_is_found_in_any_case)
{
	ASSERT_GT(event_data.nr_tables, 40);
	for (const struct event_table *table = event_data.tables;
	     table < event_data.tables + event_data.nr_tables; table++) {
		ASSERT_EQ(0, processor_pretend(table->model, &err));
		for (size_t i = 0; i < table->count; i++) {
			const char *name = event_text(table_event(table, i)->name);
			char *typed = xstrdup(name);

			for (char *at = typed; *at; at++)
				*at = (char)(i % 2 ? toupper(*at) : tolower(*at));
			request.events.count = 0;
			ASSERT_EQ(0, events_parse(&request.events, typed, &err));
			ASSERT_STREQ(name, events[0].name);
			free(typed);
		}
	}
}

TEST(a_misspelt_name_gets_the_one_that_was_meant)
{
	const struct event_table *table;

	ASSERT_EQ(0, processor_pretend("icelake", &err));
	table = processor_get()->cores[0].table;
	ASSERT_NE(NULL, (void *)table);
	srandom(1);
	for (int round = 0; round < 60; round++) {
		const char *name =
			event_text(table_event(table, (size_t)random() % table->count)->name);
		char *typed = xstrdup(name), *at = typed + (size_t)random() % 8, *nearest;

		if (round % 2)
			memmove(at, at + 1, strlen(at));
		else
			*at = '#';
		nearest = event_nearest_names(typed);
		ASSERT_TRUE(nearest && !strncmp(nearest, name, strlen(name))) TH_LOG("%s", typed);
		free(nearest);
		free(typed);
	}
	REFUSED("icelake", "-start -ec UOPS_ISUED_ANY", "Did you mean UOPS_ISSUED.ANY");
	REFUSED("amdzen4", "-start -ec UOPS_ISSUED.ANY", "this is amdzen4");
}

TEST(analyses_on_every_cpu)
{
	static const char old[] = "@(amdzen[123]|bonnell|knights*|nehalem*|silvermont|westmere*)";

	for (size_t i = 0; i < event_data.nr_tables; i++) {
		const char *model = event_data.tables[i].model;
		bool has_top_down = fnmatch(old, model, FNM_EXTMATCH);

		ASK(model, "-start -atype uarch-exploration");
		EXPECT_EQ(has_top_down, request.events.count > 2) TH_LOG("%s", model);
		EXPECT_STREQ("cpu-clock", request.fallback.events[0].name);
		ASK(model, "-start -atype memory-access");
		EXPECT_GE(request.events.count, strcmp(model, "bonnell") ? 5 : 2);
		for (unsigned int n = 0; n < request.events.count; n++)
			EXPECT_TRUE(!events[n].optional || events[n].spec.flags & SEP_EVENT_MEMORY);
	}
}

TEST(analyses_with_other_options)
{
	ASK("skylake", "-start -atype Advanced-Hotspots");
	EXPECT_TRUE(request.stacks == STACKS_DWARF && !request.fallback.count);
	ASK("skylake", "-start -atype hotspots -ec INST_RETIRED.ANY:sa=5000");
	ASSERT_TRUE(request.events.count == 2 && !request.fallback.count);
	EXPECT_TRUE(!strcmp(events[0].name, "cycles") && events[1].spec.period == 5000);
	ASK("skylake", "-start -atype locksandwaits");
	EXPECT_STREQ("threading", request.analysis);
	EXPECT_EQ(SEP_EVENT_SWITCH, request.fallback.events[1].spec.kind);
	ASK("skylake", "-count -atype memory-access");
	ASSERT_EQ(6, request.events.count);
	for (unsigned int i = 0; i < request.events.count; i++)
		EXPECT_TRUE(events[i].counted_only && !events[i].spec.period &&
			    !events[i].spec.precise);
	ASK("alderlaken", "-start -atype uarch-exploration -td-level 1");
	EXPECT_EQ(5, request.events.count);
	REFUSED("skylake", "-start -atype uarch-exploration -td-level 5", "1 to 4");
	REFUSED("skylake", "-start -atype hotspots -td-level 2", "top-down tree");
	REFUSED("skylake", "-count -atype threading", "needs samples");
	REFUSED("skylake", "-start -atype hot", "-atypelist");
}

TEST_HARNESS_MAIN
