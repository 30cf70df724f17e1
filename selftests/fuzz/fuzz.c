// SPDX-License-Identifier: GPL-2.0
#include "fuzz/fuzz.h"

#include <err.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define OPTION "--target="

static const struct target {
	const char *name;
	fuzz_fn *run;
} targets[] = {
	{ "tb7", fuzz_tb7 },
	{ "reports", fuzz_reports },
	{ "perfmap", fuzz_perfmap },
	{ "jitdump", fuzz_jitdump },
	{ "elf", fuzz_elf },
	{ "golang", fuzz_golang },
	{ "kallsyms", fuzz_kallsyms },
	{ "findings", fuzz_findings },
	{ "vmlinux", fuzz_vmlinux },
	{ "unwind", fuzz_unwind },
	{ "sleeper", fuzz_sleeper },
	{ "loops", fuzz_loops },
	{ "remarks", fuzz_remarks },
	{ "ranks", fuzz_ranks },
	{ "events", fuzz_events },
	{ "options", fuzz_options },
	{ "client", fuzz_client },
	{ "server", fuzz_server },
	{ "control", fuzz_control },
	{ "itt", fuzz_itt },
	{ "cpython", fuzz_cpython },
	{ "hotspot", fuzz_hotspot },
	{ "v8", fuzz_v8 },
	{ "perfdata", fuzz_perfdata },
}, *target;

int fuzz_file(struct bytes contents)
{
	int fd = memfd_create("input", MFD_CLOEXEC);

	if (fd < 0 || (contents.left && pwrite(fd, contents.at, contents.left, 0) < 0))
		abort();
	return fd;
}

char *fuzz_text(struct bytes *input, char end)
{
	const uint8_t *found = input->left ? memchr(input->at, end, input->left) : NULL;
	size_t length = found ? (size_t)(found - input->at) : input->left;
	char *text = xstrndup(length ? (const char *)input->at : "", length);

	*input = bytes_from(*input, length + 1);
	return text;
}

char **fuzz_words(struct bytes *input)
{
	char *line = fuzz_text(input, '\n');

	ARRAY(char *) words = {};

	*array_push(&words) = xstrdup("sep");
	for (char *rest = line; rest;)
		*array_push(&words) = xstrdup(strsep(&rest, "\t"));
	*array_push(&words) = NULL;
	free(line);
	return words.items;
}

void fuzz_check_printable(const char *text, size_t size)
{
	assert(!memchr(text, '\033', size));
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	const char *word = *argc > 1 ? (*argv)[1] : "";

	for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
		if (!strncmp(word, OPTION, strlen(OPTION)) &&
		    !strcmp(word + strlen(OPTION), targets[i].name))
			target = &targets[i];
	}
	if (!target) {
		for (size_t i = 0; i < ARRAY_SIZE(targets); i++)
			puts(targets[i].name);
		errx(2, "begin with " OPTION "NAME, for one of these");
	}
	unsetenv("DEBUGINFOD_URLS");
	unsetenv("SUDO_UID");
	return 0;
}

bool fuzz_one(struct bytes input)
{
	static FILE *nowhere;
	FILE *real = stderr;
	bool accepted;

	/* The sanitizers write to the descriptor, and are still heard. */
	nowhere = nowhere ?: fopen("/dev/null", "we");
	stderr = nowhere;
	accepted = target->run(input);
	stderr = real;
	return accepted;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_one((struct bytes){ data, size });
	return 0;
}
