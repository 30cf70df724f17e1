/* SPDX-License-Identifier: GPL-2.0 */
/* perf's build-ID cache, where perf record keeps the binaries that had samples. */
#ifndef SEP_SYMBOLS_PERF_CACHE_H
#define SEP_SYMBOLS_PERF_CACHE_H

/*
 * The path of the file @name, such as "elf" or "kallsyms", of a build in the folder @cache, which
 * is NULL for ~/.debug. To be freed. NULL if there can be none.
 */
char *perf_cache_path(const char *cache, const char *build_id, const char *name);

#endif
