/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LAB_PATCHING_H
#define LAB_PATCHING_H

void patching_before_translation(const void *code);
void patching_after_publication(TranslationBlock *block, const void *code);
void patching_before_store(CPUState *cpu, ram_addr_t address, unsigned int size);

#endif
