// SPDX-License-Identifier: GPL-2.0
#include "base/util.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define DIGITS		"0123456789"
#define SECONDS_MAX	1000000000

uint64_t file_size(int fd)
{
	struct stat status;

	return fstat(fd, &status) ? 0 : (uint64_t)status.st_size;
}

void close_fd(int *fd)
{
	int errnum = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = errnum;
}

int read_text(const char *path, char *text, size_t size)
{
	int __autoclose fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t length = 0;
	ssize_t got = 0;

	text[0] = '\0';
	if (fd < 0)
		return -errno;
	while (length < size - 1) {
		got = read(fd, text + length, size - 1 - length);
		if (got <= 0)
			break;
		length += (size_t)got;
	}
	if (length && text[length - 1] == '\n')
		length--;
	text[length] = '\0';
	return got < 0 ? -errno : (int)length;
}

uint64_t time_namespace_offset_ns(const char *path)
{
	char text[256], *at;
	long seconds;

	read_text(path, text, sizeof(text));
	at = strstr(text, "monotonic");
	if (!at)
		return 0;
	seconds = strtol(at + strlen("monotonic"), &at, 10);
	return (uint64_t)seconds * NSEC_PER_SEC + strtoull(at, NULL, 10);
}

uint64_t clock_ns(clockid_t clock)
{
	struct timespec now = {};

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NSEC_PER_SEC + (uint64_t)now.tv_nsec;
}

uint64_t monotonic_ns(void)
{
	static uint64_t offset;
	static bool known;

	if (!known) {
		offset = time_namespace_offset_ns("/proc/self/timens_offsets");
		known = true;
	}
	return clock_ns(CLOCK_MONOTONIC) - offset;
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

	if (!*digits || digits[strspn(digits, hex ? DIGITS "abcdefABCDEF" : DIGITS)])
		return false;
	errno = 0;
	*value = strtoull(digits, NULL, hex ? 16 : 10);
	return !errno;
}

bool parse_seconds(const char *text, uint64_t *ns)
{
	size_t whole = strspn(text, DIGITS);
	const char *fraction = text + whole + (text[whole] == '.');
	size_t decimals = strspn(fraction, DIGITS);
	uint64_t seconds = whole ? strtoull(text, NULL, 10) : 0, unit = NSEC_PER_SEC;

	if (fraction[decimals] || !(whole + decimals) || seconds > SECONDS_MAX)
		return false;
	*ns = seconds * NSEC_PER_SEC;
	for (size_t i = 0; i < decimals; i++) {
		unit /= 10;
		*ns += unit * (uint64_t)(fraction[i] - '0');
	}
	if (!*ns && strspn(fraction, "0") < decimals)
		*ns = 1;
	return true;
}

bool parse_size(const char *text, uint64_t *bytes)
{
	static const char units[] = "KMG";
	size_t digits = strspn(text, DIGITS);
	const char *rest = text + digits;
	const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
	unsigned int shift = unit ? 10 * (unsigned int)(unit - units + 1) : 0;

	if (!digits || digits > 10)
		return false;
	rest += !!unit;
	*bytes = strtoull(text, NULL, 10) << shift;
	return !*rest || !strcasecmp(rest, "B") || (unit && !strcasecmp(rest, "iB"));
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
