// SPDX-License-Identifier: GPL-2.0
/* Seeded property tests: what is written is read back, and noise is refused or makes sense. */
#include <ctype.h>
#include <inttypes.h>

#include "base/cpumask.h"
#include "base/text.h"
#include "base/util.h"
#include "cli/options.h"
#include "events/events.h"
#include "events/x86_cpuid.h"
#include "lib/harness.h"

#define ROUNDS 5000

#define PICK(...) ({							\
	static const char *const choices[] = { __VA_ARGS__ };		\
									\
	choices[(size_t)random() % ARRAY_SIZE(choices)];		\
})

#define APPEND(text, ...) \
	snprintf((text) + strlen(text), sizeof(text) - strlen(text), __VA_ARGS__)

static bool is_plain(const char *text)
{
	char *escaped = text_escape(text);
	bool plain = !strcmp(escaped, text);

	free(escaped);
	return plain;
}

TEST(events_round_trip)
{
	static const struct {
		const char *name;
		uint32_t kind;
		uint64_t config;
	} known[] = {
		{ "cycles", SEP_EVENT_GENERIC, 0 },
		{ "INST_RETIRED.ANY", SEP_EVENT_GENERIC, 1 },
		{ "branch-misses", SEP_EVENT_GENERIC, 5 },
		{ "cpu-clock", SEP_EVENT_CLOCK, 0 },
		{ "r412e", SEP_EVENT_RAW, 0x412e },
		{ "0x18000c4", SEP_EVENT_RAW, 0x18000c4 },
	};
	static const char *const modes[] = { ":os=no", ":OS=YES", ":usr=1:OS=yes" };
	struct error err;

	ASSERT_EQ(0, processor_pretend("GenuineIntel-6-5E", &err));
	srandom(1);
	for (int round = 0; round < ROUNDS; round++) {
		struct sep_event wanted[ARRAY_SIZE(known)] = {};
		size_t count = 1 + (size_t)random() % ARRAY_SIZE(known);
		struct event_list list = {};
		char text[1024] = "";

		for (size_t i = 0; i < count; i++) {
			size_t which = (i + (size_t)round) % ARRAY_SIZE(known);
			uint32_t mode = (uint32_t)random() % 3;
			bool steady = random() % 2;

			wanted[i] = (struct sep_event){
				known[which].kind, (mode + 1) | (steady ? SEP_EVENT_NO_JITTER : 0),
				known[which].config, 10000 + (uint64_t)random(), .config1 = 0,
			};
			APPEND(text, "%s", PICK("", " ", "\"", ",", "\n"));
			for (const char *at = known[which].name; *at; at++)
				APPEND(text, "%c", random() % 2 ? toupper(*at) : tolower(*at));
			APPEND(text, "%s%s:%s=%llu%s,", modes[mode], steady ? ":jitter=0" : "",
			       PICK("sa", "SA", " sa "), wanted[i].period,
			       PICK("", " ", "\"", "\r"));
		}
		ASSERT_EQ(0, events_parse(&list, text, &err)) TH_LOG("%s: %s", text, err.text);
		ASSERT_EQ(count, list.count);
		for (size_t i = 0; i < count; i++) {
			ASSERT_EQ(0, memcmp(&wanted[i], &list.events[i].spec, sizeof(wanted[i])))
				TH_LOG("%s", text);
		}
	}
}

TEST(events_from_noise)
{
	int accepted = 0;
	struct error err;

	ASSERT_EQ(0, processor_pretend("silvermont", &err));
	srandom(2);
	for (int round = 0; round < 4 * ROUNDS; round++) {
		struct event_list list = {};
		char text[512] = "";

		for (long pieces = random() % 7; pieces--;)
			APPEND(text, "%s",
			       PICK("cycles", "cpu-clock", "r", "0x", "c4", "400000", ",", ",", ":",
				    ":sa=", ":USR", ":OS", "=", "=NO", "1", "-1", " ", "\x1b[2J",
				    "\xff", "99999999999999999999", ":cmask=", ":inv", ":e", ":pdir",
				    ":lbr", "uops_retired.all", "\xe2\x80"));
		if (events_parse(&list, text, &err)) {
			ASSERT_EQ(STATUS_USAGE, err.status);
			ASSERT_TRUE(strchr(err.text, '\'') && is_plain(err.text))
				TH_LOG("%s", err.text);
			continue;
		}
		accepted++;
		events_set_periods(&list, 1000, 2000000);
		ASSERT_GT(list.count, 0);
		for (unsigned int i = 0; i < list.count; i++) {
			const struct sep_event *spec = &list.events[i].spec;

			ASSERT_TRUE(spec->period >= SEP_MIN_PERIOD &&
				    spec->period <= SEP_MAX_PERIOD);
			ASSERT_NE(0, spec->flags & (SEP_EVENT_USER | SEP_EVENT_KERNEL));
			ASSERT_EQ(0, spec->config & 0x7b0000);
		}
	}
	EXPECT_GT(accepted, 100);
}

TEST(cpu_lists)
{
	static const char *const bad[] = {
		"", ",", "1,", "-1", "1-", "3-1", "1--2", "0x3", "1 2", "1;2", "8192", "0-99999999999999999999",
	};
	struct cpumask cpus;

	srandom(3);
	for (int round = 0; round < ROUNDS / 10; round++) {
		static bool wanted[CPUS_MAX];
		char text[256] = "";

		memset(wanted, 0, sizeof(wanted));
		for (long items = 1 + random() % 8; items--;) {
			long first = random() % CPUS_MAX,
			     last = first + random() % 2 * (random() % 200);

			last = last < CPUS_MAX ? last : CPUS_MAX - 1;
			APPEND(text, first == last ? "%ld" : "%ld-%ld", first, last);
			APPEND(text, "%s", items ? PICK(",", ", ") : "");
			memset(wanted + first, true, (size_t)(last - first + 1));
		}
		ASSERT_TRUE(cpumask_parse(&cpus, text)) TH_LOG("%s", text);
		for (unsigned int cpu = 0; cpu < CPUS_MAX; cpu++) {
			ASSERT_EQ(wanted[cpu], cpumask_has(&cpus, cpu))
				TH_LOG("%s", text);
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		EXPECT_FALSE(cpumask_parse(&cpus, bad[i]))
			TH_LOG("%s", bad[i]);
	}
}

TEST(times_and_sizes)
{
	static const char *const bad[] = { "",
					   ".",
					   "-1",
					   "1e3",
					   "1,500",
					   "nan",
					   "1.2.3",
					   "0x1",
					   "K",
					   "1KK",
					   "99999999999999999999" };
	uint64_t value;

	srandom(4);
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t seconds = (uint64_t)random() % 100000, ms = (uint64_t)random() % 1000;
		char text[64];

		snprintf(text, sizeof(text), "%" PRIu64 ".%03" PRIu64, seconds, ms);
		ASSERT_TRUE(parse_seconds(text, &value));
		ASSERT_EQ(seconds * NSEC_PER_SEC + ms * NSEC_PER_MSEC, value);
		snprintf(text, sizeof(text), "%" PRIu64 "%s", seconds, PICK("M", "m", "MB", "MiB"));
		ASSERT_TRUE(parse_size(text, &value));
		ASSERT_EQ(seconds * 1024 * 1024, value);
	}
	/* Zero would mean "for ever". */
	EXPECT_TRUE(parse_seconds("0.0000000001", &value) && value == 1);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		EXPECT_FALSE(parse_seconds(bad[i], &value) || parse_size(bad[i], &value))
			TH_LOG("%s", bad[i]);
	}
}

TEST(units_mean_what_the_bare_number_does)
{
	static const char *const bad[] = { "1x", "ms", "1ms5", "5 5", "1 m s", "1,000s", "1Hzz" };
	uint64_t value;

	srandom(5);
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t a = (uint64_t)random() % 1000, b = (uint64_t)random() % 100;
		const char *blank = PICK("", " ");
		char text[64];

		snprintf(text, sizeof(text), "%" PRIu64 "%s%s", a, blank, PICK("ms", "MS", "msec"));
		ASSERT_TRUE(parse_seconds(text, &value));
		ASSERT_EQ(a * NSEC_PER_MSEC, value);
		snprintf(text, sizeof(text), "%" PRIu64 "%s%s%" PRIu64 "%s", a, PICK("m", "Min"),
			 blank, b, PICK("s", "seconds"));
		ASSERT_TRUE(parse_seconds(text, &value));
		ASSERT_EQ((60 * a + b) * NSEC_PER_SEC, value);
		snprintf(text, sizeof(text), "%" PRIu64 "%s%02" PRIu64 "%s%s", a, PICK(".", ","), b,
			 blank, PICK("k", "kHz", "KHZ"));
		ASSERT_TRUE(parse_rate(text, &value));
		ASSERT_EQ(1000 * a + 10 * b, value);
	}
	EXPECT_FALSE(parse_rate("0.5Hz", &value));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		EXPECT_FALSE(parse_seconds(bad[i], &value) || parse_rate(bad[i], &value))
			TH_LOG("%s", bad[i]);
	}
}

TEST(options_in_any_order_and_spelling)
{
	static const struct {
		const char *name, *value;
		enum option id;
	} given[] = {
		{ "start", NULL, CMD_START },	{ "d", "2.5", OPT_DURATION },
		{ "out", "-a=b c", OPT_OUT },	{ "args", "-x --", OPT_ARGS },
		{ "a", NULL, OPT_SYSTEM_WIDE }, { "freq", "", OPT_FREQUENCY },
	};

	srandom(5);
	for (int round = 0; round < ROUNDS; round++) {
		char words[2 * ARRAY_SIZE(given)][32], *argv[2 * ARRAY_SIZE(given) + 2] = { "sep" };
		size_t count = 0, first = (size_t)random(), step = random() % 2 ? 1 : 5;
		struct options options;
		struct error err;

		for (size_t i = 0; i < ARRAY_SIZE(given); i++) {
			typeof(given[0]) *option = &given[(first + i * step) % ARRAY_SIZE(given)];
			bool joined = option->value && random() % 2;

			snprintf(words[count++], sizeof(words[0]), "%s%s%s%s", PICK("-", "--"),
				 option->name, joined ? "=" : "", joined ? option->value : "");
			if (option->value && !joined)
				snprintf(words[count++], sizeof(words[0]), "%s", option->value);
		}
		while (count--)
			argv[count + 1] = words[count];
		ASSERT_EQ(0, options_parse(&options, argv, &err)) TH_LOG("%s", err.text);
		for (size_t i = 0; i < ARRAY_SIZE(given); i++) {
			ASSERT_NE(NULL, (void *)options.names[given[i].id]);
			if (given[i].value)
				ASSERT_STREQ(given[i].value, options.values[given[i].id]);
		}
	}
}

TEST_HARNESS_MAIN
