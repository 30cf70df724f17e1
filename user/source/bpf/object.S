/* SPDX-License-Identifier: GPL-2.0 */
/* Embeds the compiled BPF program, if there is one. */
	.section .rodata
	.balign 8
	.globl walker_object, walker_object_size
walker_object_size:
	.quad .Lend - walker_object
walker_object:
#ifdef BPF_OBJECT
	.incbin BPF_OBJECT
#endif
.Lend:

	.section .note.GNU-stack, "", @progbits
