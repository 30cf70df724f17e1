/* SPDX-License-Identifier: GPL-2.0 */
/* Embeds the compiled BPF program, if there is one. */
	.section .rodata
	.balign 8
	.globl walker_object, walker_object_end
walker_object:
#ifdef BPF_OBJECT
	.incbin BPF_OBJECT
#endif
walker_object_end:

	.section .note.GNU-stack, "", @progbits
