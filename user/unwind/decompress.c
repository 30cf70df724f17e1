// SPDX-License-Identifier: GPL-2.0
#include "unwind/decompress.h"

#include <stdlib.h>
#include <zstd.h>

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

/* libdw reads a few bytes past an entry that is cut short. */
#define SLACK		32
/* The most that zlib can reach, and far more than real sections do. */
#define MAX_RATIO	1032

bool section_decompress(Elf_Scn *section, size_t limit, void **buffer)
{
	GElf_Shdr header;
	GElf_Chdr packed;
	Elf_Data *data;
	size_t skipped;

	*buffer = NULL;
	if (!gelf_getshdr(section, &header))
		return false;
	if (!(header.sh_flags & SHF_COMPRESSED))
		return true;
	if (!gelf_getchdr(section, &packed) || packed.ch_size > limit)
		return false;
	if (elf_compress(section, 0, 0) >= 0)
		return true;
	data = elf_getdata(section, NULL);
	if (packed.ch_type != ELFCOMPRESS_ZSTD || !data ||
	    packed.ch_size / MAX_RATIO > data->d_size)
		return false;
	skipped = elf32_getshdr(section) ? sizeof(Elf32_Chdr) : sizeof(Elf64_Chdr);
	*buffer = calloc(1, packed.ch_size + SLACK);
	if (!*buffer || data->d_size < skipped ||
	    ZSTD_decompress(*buffer, packed.ch_size, (char *)data->d_buf + skipped,
			    data->d_size - skipped) != packed.ch_size)
		return false;
	data->d_buf = *buffer;
	data->d_size = packed.ch_size;
	data->d_type = ELF_T_BYTE;
	header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	header.sh_size = packed.ch_size;
	return gelf_update_shdr(section, &header);
}
