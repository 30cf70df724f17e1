// SPDX-License-Identifier: GPL-2.0
/* What users type. A collection's request is read in full, and fence.c keeps it from starting. */
#include "cli/commands.h"
#include "cli/translate.h"
#include "events/events.h"
#include "events/x86_cpuid.h"
#include "export/perf_script.h"
#include "fuzz/fuzz.h"
#include "remote/ssh.h"

static bool check(int result, const struct error *err)
{
	if (result)
		fuzz_check_printable(err->text, strlen(err->text));
	return !result;
}

/* A line that names the CPU, and then the list. */
bool fuzz_events(struct bytes input)
{
	char *cpuid = fuzz_text(&input, '\n'), *text = fuzz_text(&input, '\0');
	struct event_list list = {};
	char label[64];
	struct error err;
	int result = processor_pretend(cpuid, &err) ?: events_parse(&list, text, &err);

	if (!result) {
		events_set_periods(&list, 1000, 2000000);
		events_label(&list, label, sizeof(label));
	}
	free(text);
	free(cpuid);
	return check(result, &err);
}

static int read_values(const struct options *options, struct error *err)
{
	const char *target = options->values[OPT_TARGET_SYSTEM];
	const char *fields = options->values[OPT_PERF_SCRIPT];
	struct address address;

	if ((target && address_parse(&address, target, err)) ||
	    (fields && script_check(fields, err)))
		return -1;
	if (options->command == CMD_START || options->command == CMD_COUNT ||
	    options->command == CMD_TOP)
		return command_start(options, err);
	return 0;
}

bool fuzz_options(struct bytes input)
{
	char **typed = fuzz_words(&input);
	struct translation translation = {};
	struct options options = {};
	struct error err;
	int result = processor_pretend("alderlake", &err) ?:
		     translate(&translation, typed, &options, &err) ?:
		     read_values(&options, &err);

	array_for_each(note, &translation.notes)
		fuzz_check_printable(*note, strlen(*note));
	options_free(&options);
	translation_free(&translation);
	freeargv(typed);
	return check(result, &err);
}
