// SPDX-License-Identifier: GPL-2.0
#include "itt/handles.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "itt/link.h"

#define BUCKETS		(1U << 16)
#define MOST_PROBES	64

enum handle_kind { HANDLE_DOMAIN, HANDLE_STRING, HANDLE_FUNCTION };

struct handle {
	union {
		struct itt_domain domain;
		struct itt_string string;
	};
	struct handle *next;
	enum handle_kind kind;
	size_t length;
	char key[];
};

/* Many programs look up a task's name each time that they begin it. */
static struct handle *buckets[BUCKETS];

static uint32_t hash_bytes(const char *bytes, size_t length)
{
	uint64_t hash = length;

	for (size_t at = 0; at < length; at += sizeof(hash)) {
		uint64_t word = 0;

		if (length - at >= sizeof(word))
			memcpy(&word, bytes + at, sizeof(word));
		else
			memcpy(&word, bytes + at, length - at);
		hash = (hash ^ hash >> 32 ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	}
	return (uint32_t)((hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static char *describe_function(const void *address)
{
	Dl_info info = {};
	char *text;

	if (!dladdr(address, &info))
		info = (Dl_info){ .dli_fname = "" };
	if (info.dli_sname && info.dli_saddr == address)
		return strdup(info.dli_sname);
	if (asprintf(&text, "%s+%#tx", basename(info.dli_fname),
		     (const char *)address - (const char *)info.dli_fbase) < 0)
		return NULL;
	return text;
}

static struct handle *new_handle(enum handle_kind kind, const char *key, size_t length)
{
	struct handle *handle = calloc(1, sizeof(*handle) + length + 1);
	const void *address;

	if (!handle)
		return NULL;
	handle->kind = kind;
	handle->length = length;
	memcpy(handle->key, key, length);
	if (kind == HANDLE_DOMAIN) {
		handle->domain = (struct itt_domain){ .enabled = 1, .text = handle->key };
	} else if (kind == HANDLE_STRING) {
		handle->string.text = handle->key;
	} else {
		memcpy(&address, key, sizeof(address));
		handle->string.text = describe_function(address);
	}
	return handle;
}

static void free_handle(struct handle *handle)
{
	if (handle && handle->kind == HANDLE_FUNCTION)
		free((char *)handle->string.text);
	free(handle);
}

static struct handle *get_handle(enum handle_kind kind, const char *key, size_t length)
{
	struct handle **bucket = &buckets[hash_bytes(key, length) % BUCKETS];
	struct handle *first = __atomic_load_n(bucket, __ATOMIC_ACQUIRE), *made = NULL;

	do {
		for (struct handle *handle = first; handle; handle = handle->next) {
			if (handle->kind == kind && handle->length == length &&
			    !memcmp(handle->key, key, length)) {
				free_handle(made);
				return handle;
			}
		}
		made = made ?: new_handle(kind, key, length);
		if (!made)
			return NULL;
		made->next = first;
	} while (!__atomic_compare_exchange_n(bucket, &first, made, false, __ATOMIC_RELEASE,
					      __ATOMIC_ACQUIRE));
	return made;
}

struct itt_domain *handles_domain(const char *text)
{
	return text ? (struct itt_domain *)get_handle(HANDLE_DOMAIN, text, strlen(text)) : NULL;
}

struct itt_string *handles_string(const char *text)
{
	return text ? (struct itt_string *)get_handle(HANDLE_STRING, text, strlen(text)) : NULL;
}

struct itt_string *handles_function(const void *address)
{
	return (struct itt_string *)get_handle(HANDLE_FUNCTION, (const char *)&address,
					       sizeof(address));
}

/* The memory begins as zeroes, so the text is already terminated. */
static uint32_t append_text(const char *text, size_t length)
{
	uint32_t used = __atomic_load_n(&link_memory->texts_used, __ATOMIC_RELAXED);

	do {
		if (used >= ITT_NAME_BYTES - length)
			return ITT_NAME_OTHER;
	} while (!__atomic_compare_exchange_n(&link_memory->texts_used, &used, used + length + 1,
					      false, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
	memcpy(&link_memory->texts[used], text, length);
	return used;
}

static bool has_text(uint32_t name, const char *text, size_t length)
{
	return name < ITT_NAME_BYTES - length && !memcmp(&link_memory->texts[name], text, length) &&
	       !link_memory->texts[name + length];
}

uint32_t handles_share(const char *text, size_t length)
{
	uint32_t appended = ITT_NAME_NONE, hash;

	length = strnlen(text, length < ITT_MAX_NAME ? length : ITT_MAX_NAME);
	hash = hash_bytes(text, length);
	for (uint32_t i = 0; i < MOST_PROBES; i++) {
		uint32_t *slot = &link_memory->names[(hash + i) % ITT_NAME_SLOTS];
		uint32_t name = __atomic_load_n(slot, __ATOMIC_ACQUIRE);

		if (!name) {
			appended = appended ?: append_text(text, length);
			if (appended == ITT_NAME_OTHER ||
			    __atomic_compare_exchange_n(slot, &name, appended, false,
							__ATOMIC_RELEASE, __ATOMIC_ACQUIRE))
				return appended;
		}
		if (has_text(name, text, length))
			return name;
	}
	return ITT_NAME_OTHER;
}
