// SPDX-License-Identifier: GPL-2.0
#include "base/util.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define DIGITS		"0123456789"
#define SECONDS_MAX	UINT64_C(1000000000)
#define BILLION		UINT64_C(1000000000)
#define DECIMAL_MAX	(10 * BILLION)

struct unit {
	const char *names;	/* with | between them; an empty one is for a bare number */
	uint64_t worth;
};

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

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, " \t\r\n");
}

bool comma_is_ambiguous(const char *text)
{
	size_t whole;

	text = skip_blanks(text);
	whole = strspn(text, DIGITS);
	return whole && text[0] != '0' && text[whole] == ',' &&
	       strspn(text + whole + 1, DIGITS) == 3;
}

/* Returns what follows the number, or NULL. */
static const char *take_decimal(const char *text, uint64_t *billionths)
{
	size_t whole = strspn(text, DIGITS);
	const char *fraction = text + whole + (text[whole] == '.' || text[whole] == ',');
	size_t decimals = strspn(fraction, DIGITS);
	uint64_t units = whole ? strtoull(text, NULL, 10) : 0, step = BILLION;

	if (!(whole + decimals) || units > DECIMAL_MAX || comma_is_ambiguous(text))
		return NULL;
	*billionths = units * BILLION;
	for (size_t i = 0; i < decimals; i++) {
		step /= 10;
		*billionths += step * (uint64_t)(fraction[i] - '0');
	}
	if (!*billionths && strspn(fraction, "0") < decimals)
		*billionths = 1;
	return fraction + decimals;
}

static bool is_listed(const char *names, const char *word, size_t length)
{
	for (const char *end; *names; names = end + !!*end) {
		end = strchrnul(names, '|');
		if ((size_t)(end - names) == length && !strncasecmp(names, word, length))
			return true;
	}
	return false;
}

/* Takes a number and one of @units off *@text. The value is rounded up. */
static bool take_quantity(const char **text, const struct unit *units, uint64_t *value)
{
	uint64_t billionths;
	const char *name = take_decimal(skip_blanks(*text), &billionths);
	__uint128_t product;
	size_t length;

	if (!name)
		return false;
	name = skip_blanks(name);
	length = strcspn(name, DIGITS " \t\r\n");
	while (units->names && !is_listed(units->names, name, length))
		units++;
	product = ((__uint128_t)billionths * units->worth + BILLION - 1) / BILLION;
	*value = (uint64_t)product;
	*text = skip_blanks(name + length);
	return units->names && product <= INT64_MAX;
}

bool parse_decimal(const char *text, uint64_t *billionths)
{
	text = take_decimal(skip_blanks(text), billionths);
	return text && !*skip_blanks(text);
}

bool parse_seconds(const char *text, uint64_t *ns)
{
	static const struct unit units[] = {
		{ "|", NSEC_PER_SEC },
		{ "ns|nsec", 1 },
		{ "us|usec|\u00b5s|\u03bcs", 1000 },
		{ "ms|msec|msecs|millisecond|milliseconds", NSEC_PER_MSEC },
		{ "s|sec|secs|second|seconds", NSEC_PER_SEC },
		{ "m|min|mins|minute|minutes", 60 * NSEC_PER_SEC },
		{ "h|hr|hrs|hour|hours", 3600 * NSEC_PER_SEC },
		{ "d|day|days", 86400 * NSEC_PER_SEC },
		{}
	};
	bool bare = parse_decimal(text, ns);
	uint64_t part;

	/* Each part of a sum, such as 1m30s, needs its unit. */
	for (*ns = 0; take_quantity(&text, units + !bare, &part);) {
		*ns += part;
		if (*ns > SECONDS_MAX * NSEC_PER_SEC || !*text)
			return *ns <= SECONDS_MAX * NSEC_PER_SEC;
	}
	return false;
}

bool parse_rate(const char *text, uint64_t *hertz)
{
	static const struct unit units[] = { { "|Hz|/s", 1000 }, { "k|kHz", 1000000 }, {} };
	uint64_t thousandths;

	if (parse_u64(text, hertz))
		return true;
	if (!take_quantity(&text, units, &thousandths) || *text)
		return false;
	*hertz = thousandths / 1000;
	return !(thousandths % 1000);
}

bool parse_size(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ "|B|byte|bytes", 1 },
		{ "K|KB|KiB", UINT64_C(1) << 10 },
		{ "M|MB|MiB", UINT64_C(1) << 20 },
		{ "G|GB|GiB", UINT64_C(1) << 30 },
		{ "T|TB|TiB", UINT64_C(1) << 40 },
		{}
	};

	return take_quantity(&text, units, bytes) && !*text;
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
