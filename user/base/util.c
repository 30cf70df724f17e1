// SPDX-License-Identifier: GPL-2.0
#include "base/util.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

int read_text(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t length = 0;
	ssize_t got = 0;
	int errnum;

	text[0] = '\0';
	if (fd < 0)
		return -errno;
	while (length < size - 1) {
		got = read(fd, text + length, size - 1 - length);
		if (got <= 0)
			break;
		length += (size_t)got;
	}
	errnum = errno;
	close(fd);
	if (length && text[length - 1] == '\n')
		length--;
	text[length] = '\0';
	return got < 0 ? -errnum : (int)length;
}

static uint64_t namespace_offset_ns(void)
{
	char text[256], *at;
	long seconds;

	read_text("/proc/self/timens_offsets", text, sizeof(text));
	at = strstr(text, "monotonic");
	if (!at)
		return 0;
	seconds = strtol(at + strlen("monotonic"), &at, 10);
	return (uint64_t)seconds * NSEC_PER_SEC + strtoull(at, NULL, 10);
}

uint64_t monotonic_ns(void)
{
	static uint64_t offset;
	static bool known;
	struct timespec now;

	if (!known) {
		offset = namespace_offset_ns();
		known = true;
	}
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NSEC_PER_SEC + (uint64_t)now.tv_nsec - offset;
}

long read_number(const char *path, long otherwise)
{
	char text[32], *end;
	long value;

	if (read_text(path, text, sizeof(text)) <= 0)
		return otherwise;
	value = strtol(text, &end, 10);
	return end == text ? otherwise : value;
}

bool parse_u64(const char *text, uint64_t *value)
{
	bool hex = text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
	const char *digits = hex ? text + 2 : text;

	if (!*digits || digits[strspn(digits, hex ? "0123456789abcdefABCDEF" : "0123456789")])
		return false;
	errno = 0;
	*value = strtoull(digits, NULL, hex ? 16 : 10);
	return !errno;
}

bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

void raise_file_limit(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

uint64_t round_interval(uint64_t least_ns)
{
	uint64_t step = NSEC_PER_MSEC;

	for (int i = 0; step < least_ns; i++)
		step = i % 3 == 1 ? step / 2 * 5 : step * 2;
	return step;
}
