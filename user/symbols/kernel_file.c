// SPDX-License-Identifier: GPL-2.0
/* Asks a sandboxed child for a function of a vmlinux or a kernel module. */
#include "symbols/kernel_function.h"
#include "symbols/lookup.h"
#include "symbols/search_dirs.h"
#include "sys/sandbox.h"

/* The child may have died at any byte, or have been misled by the file. */
static void take_pieces(struct function_code *code, const struct kernel_file_request *request,
			struct bytes output, char **path)
{
	struct kernel_piece piece;

	while (bytes_copy(&output, &piece, sizeof(piece))) {
		struct bytes body = bytes_take(&output, piece.size);
		const char *text = bytes_text(body, 0);

		if (piece.kind == PIECE_BYTES && body.left && !code->bytes.count &&
		    body.left <= request->function->size) {
			memcpy(array_reserve(&code->bytes, body.left), body.at, body.left);
			code->bytes.count = body.left;
		} else if (text && piece.kind == PIECE_PATH && code->bytes.count && !*path) {
			*path = xstrdup(text);
		} else if (text && piece.kind == PIECE_LINE) {
			code_marks_add(&code->lines, piece.offset, text, piece.number);
		} else if (text && piece.kind == PIECE_LABEL) {
			code_marks_add(&code->labels, piece.offset, text, 0);
		} else if (text && piece.kind == PIECE_RELOCATION) {
			code_marks_add(&code->relocations, piece.offset, text, 0);
		}
	}
}

static void run_child(struct function_code *code, struct kernel_file_request request, char **path)
{
	struct sandbox sandbox = {
		kernel_file_in_child, &request, -1, LOOKUP_RESERVE_NS, &(uint64_t){ 0 }, {},
	};

	request.wants_bytes = !code->bytes.count;
	request.wants_lines = !code->lines.count;
	if (!request.wants_bytes && !request.wants_lines)
		return;
	sandbox_run(&sandbox);
	take_pieces(code, &request,
		    (struct bytes){ (const uint8_t *)sandbox.output.items, sandbox.output.count },
		    path);
	free(sandbox.output.items);
}

/* These may come from a result file, and become parts of paths and URLs. */
static bool is_identified(const struct kernel_function *function)
{
	size_t digits = strspn(function->build_id, "0123456789abcdef");

	return digits > 2 && digits < BUILD_ID_SIZE && !function->build_id[digits] &&
	       !strchr(function->release, '/') && !strchr(function->owner, '/');
}

char *kernel_file_read(struct function_code *code, const struct kernel_function *function,
		       struct search_scope *scope)
{
	struct kernel_file_request request = { .function = function, .scope = scope };
	char *path = NULL;

	if (!is_identified(function))
		return NULL;
	/* Fill this cache here: the child's copy ends with it. */
	search_dirs_list(scope->dirs);
	run_child(code, request, &path);
	request.downloads = scope->downloads.enabled && download_is_wanted();
	if (request.downloads)
		run_child(code, request, &path);
	return path;
}
