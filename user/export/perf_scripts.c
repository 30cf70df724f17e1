// SPDX-License-Identifier: GPL-2.0
#include "export/perf_scripts.h"

#include <elf.h>
#include <inttypes.h>
#include <xxhash.h>

#include "base/buffer.h"
#include "base/log.h"
#include "base/text.h"
#include "export/atomic_file.h"
#include "export/perf_replay.h"

#define ENDING		".scripts"
#define SECTION_NAMES	"\0.text\0.symtab\0.strtab\0.note.gnu.build-id"

enum { TEXT = 1, SYMTAB, STRTAB, NOTE, NR_SECTIONS };

/* The symbols follow it, and then the names. */
struct image_head {
	Elf64_Ehdr file;
	Elf64_Phdr segment;
	Elf64_Shdr sections[NR_SECTIONS];
	Elf64_Nhdr note;
	char note_name[sizeof(ELF_NOTE_GNU)];
	XXH64_canonical_t build_id;
};

/* perf demangles whatever has the prefix of C++, Rust or OCaml, or Java's parentheses. */
static void put_name(byte_buffer *names, struct profile *profile, uint32_t index)
{
	const struct profile_function *function = &profile->functions.items[index];
	const char *place = function->detail && function->origin[0] ?
			    lbasename(function->origin) : profile_function_module(profile, index);
	char __autofree *raw = xasprintf("%s [%s]", function->symbol ?: "[unknown]", place);
	char __autofree *name = text_escape(raw);

	if (!strncmp(name, "_Z", 2) || !strncmp(name, "_R", 2) || !strncmp(name, "caml", 4))
		buffer_put(names, " ", 1);
	for (char *at = name; (at = strpbrk(at, "()"));)
		*at = *at == '(' ? '[' : ']';
	buffer_put(names, name, strlen(name) + 1);
}

static void list_symbols(struct profile *profile, byte_buffer *symbols, byte_buffer *names)
{
	static const Elf64_Sym none;

	buffer_put(symbols, &none, sizeof(none));
	buffer_put(names, SECTION_NAMES, sizeof(SECTION_NAMES));
	for (uint32_t i = 0; i < profile->cut_function; i++) {
		Elf64_Sym symbol = {
			.st_name = (uint32_t)names->count,
			.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
			.st_shndx = TEXT,
			.st_value = replay_script_offset(i),
			.st_size = REPLAY_SCRIPT_SIZE,
		};

		if (!profile->functions.items[i].is_script)
			continue;
		buffer_put(symbols, &symbol, sizeof(symbol));
		put_name(names, profile, i);
	}
}

static uint32_t section_name(const char *name)
{
	static const char names[] = SECTION_NAMES;

	return (uint32_t)((const char *)memmem(names, sizeof(names), name, strlen(name)) - names);
}

/* The code that the symbols stand for takes no room in the file. */
static void fill_head(struct image_head *head, size_t code, size_t symbols, size_t names)
{
	*head = (struct image_head){
		.file = {
			.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
				     EV_CURRENT },
			.e_type = ET_DYN, .e_version = EV_CURRENT, .e_ehsize = sizeof(head->file),
			.e_phoff = offsetof(struct image_head, segment),
			.e_phentsize = sizeof(Elf64_Phdr), .e_phnum = 1,
			.e_shoff = offsetof(struct image_head, sections),
			.e_shentsize = sizeof(Elf64_Shdr), .e_shnum = NR_SECTIONS,
			.e_shstrndx = STRTAB,
		},
		.segment = { .p_type = PT_LOAD, .p_flags = PF_R | PF_X, .p_memsz = code },
		.sections[TEXT] = {
			section_name(".text"), SHT_NOBITS, SHF_ALLOC | SHF_EXECINSTR,
			.sh_size = code,
		},
		.sections[SYMTAB] = {
			section_name(".symtab"), SHT_SYMTAB, .sh_offset = sizeof(*head),
			.sh_size = symbols, .sh_link = STRTAB, .sh_info = 1,
			.sh_entsize = sizeof(Elf64_Sym),
		},
		.sections[STRTAB] = {
			section_name(".strtab"), SHT_STRTAB, .sh_offset = sizeof(*head) + symbols,
			.sh_size = names,
		},
		.sections[NOTE] = {
			section_name(".note"), SHT_NOTE,
			.sh_offset = offsetof(struct image_head, note),
			.sh_size = sizeof(*head) - offsetof(struct image_head, note),
			.sh_addralign = 4,
		},
		.note = { sizeof(head->note_name), sizeof(head->build_id), NT_GNU_BUILD_ID },
		.note_name = ELF_NOTE_GNU,
	};
}

/* The build ID keeps perf from taking the names of another export. */
static uint64_t write_image(struct profile *profile, FILE *out)
{
	byte_buffer __autofree symbols = {}, names = {};
	struct image_head head;
	uint64_t hash;

	list_symbols(profile, &symbols, &names);
	hash = XXH64(names.items, names.count, XXH64(symbols.items, symbols.count, 0));
	fill_head(&head, replay_script_offset(profile->cut_function), symbols.count, names.count);
	XXH64_canonicalFromHash(&head.build_id, hash);
	fwrite(&head, sizeof(head), 1, out);
	fwrite(symbols.items, 1, symbols.count, out);
	fwrite(names.items, 1, names.count, out);
	return hash;
}

struct script_search {
	struct profile *profile;
	struct stack stack;
	bool found;
};

static void note_scripts(void *context, const struct tb7_sample *samples, size_t count)
{
	struct script_search *search = context;

	for (size_t i = 0; i < count && !search->found; i++) {
		stack_expand(&search->stack, search->profile, (uint32_t)samples[i].location,
			     (uint32_t)samples[i].frame);
		array_for_each(entry, &search->stack.entries)
			search->found |= profile_is_script(search->profile, entry->function);
	}
}

int perf_scripts_write(struct perf_scripts *scripts, const struct export *export, struct error *err)
{
	struct script_search search = { .profile = export->profile };
	char __autofree *path = NULL;
	struct atomic_file file;
	int failed = 0;

	*scripts = (struct perf_scripts){};
	if (export->profile->script_view)
		failed = profile_each_sample(export->profile, note_scripts, &search, err);
	free(search.stack.entries.items);
	if (failed || !search.found)
		return failed;
	if (!export->path) {
		log_info("perf will not name the script functions, whose names go in a second file. Name a file with -out, or use '-export script'.");
		return 0;
	}
	path = concat(export->path, ENDING, NULL);
	if (atomic_file_open(&file, path, err))
		return -1;
	scripts->build_id = xasprintf("%016" PRIx64, write_image(export->profile, file.out));
	if (atomic_file_close(&file, 0, err))
		return -1;
	scripts->path = realpath(path, NULL) ?: xstrdup(path);
	log_info("wrote %s, where perf finds the names of the script functions", quoted(path));
	return 0;
}

void perf_scripts_free(struct perf_scripts *scripts)
{
	free(scripts->path);
	free(scripts->build_id);
}
