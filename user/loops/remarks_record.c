// SPDX-License-Identifier: GPL-2.0
/* Anyone may have written a record, so zlib, jansson and libyaml read it in a sandbox. */
#include "loops/remarks_record.h"

#include <unistd.h>

#include "sys/sandbox.h"

struct record_job {
	int fd;
	enum record_format format;
};

void remarks_send_text(const char *text)
{
	text = text ?: "";
	sandbox_send(text, strlen(text) + 1);
}

const char *remarks_take_text(struct bytes *sent)
{
	const char *text = bytes_text(*sent, 0);

	if (text)
		bytes_take(sent, strlen(text) + 1);
	else
		bytes_fail(sent);
	return text;
}

static void parse_in_child(void *context)
{
	const struct record_job *job = context;
	struct record_entries entries = {};

	sandbox_confine();
	if (!(job->format == RECORD_GCC ? record_parse_gcc : record_parse_clang)(&entries, job->fd))
		_exit(1);
	array_for_each(entry, &entries) {
		sandbox_send((uint32_t[]){ entry->kind, entry->number }, 2 * sizeof(uint32_t));
		remarks_send_text(entry->function);
		remarks_send_text(entry->file);
		remarks_send_text(entry->text);
	}
	record_free(&entries);
}

struct record_entries record_receive(struct bytes sent)
{
	struct record_entries entries = {};

	while (sent.left) {
		uint64_t kind = bytes_number(&sent, 4), number = bytes_number(&sent, 4);
		const char *function = remarks_take_text(&sent), *file = remarks_take_text(&sent);
		const char *text = remarks_take_text(&sent);

		if (!text || kind >= NR_ENTRY_KINDS ||
		    !record_add(&entries, kind, (uint32_t)number, function, file, text)) {
			record_free(&entries);
			break;
		}
	}
	return entries;
}

struct record_entries record_read(int fd, enum record_format format, uint64_t *reserve_ns)
{
	struct record_job job = { fd, format };
	struct sandbox sandbox = { parse_in_child, &job, fd, NSEC_PER_SEC, reserve_ns, {} };
	struct record_entries entries = {};

	if (file_size(fd) <= RECORD_MAX_SIZE && sandbox_run(&sandbox)) {
		struct bytes sent = { (uint8_t *)sandbox.output.items, sandbox.output.count };

		entries = record_receive(sent);
	}
	free(sandbox.output.items);
	return entries;
}
