# SPDX-License-Identifier: GPL-2.0
# A seed: Go 1.20's table for one function with an inlined call. A real table is 300 KiB.

	.text
	.globl _start
_start:	.fill 64, 1, 0x90

	.section .go.buildinfo, "aw"
	.byte 0

	.section .gopclntab, "a"
header:	.long 0xfffffff1, 0x08010000
	.quad 1, 1, _start
	.quad names - header, units - header, files - header, programs - header, functions - header
names:	.byte 0
outer:	.asciz "main.outer"
inner:	.asciz "main.inner"
units:	.long 0
files:	.asciz "main.go"
programs:
	.byte 0
file:	.byte 2, 64, 0
line:	.byte 20, 16, 6, 16, 3, 32, 0
calls:	.byte 0, 16, 2, 16, 1, 32, 0
functions:
	.long 0, record - functions, 64, 0
record:	.long 0, outer - names, 0, 0, 0, file - programs, line - programs, 3, 0, 9
	.byte 0, 0, 0, 4
	.long 0, 0, calls - programs
	.long -1, -1, -1, 0

	.section .rodata
tree:	.long 0, inner - names, 4, 12

	.section .noptrdata, "aw"
	.quad header, names
	.fill 38, 8, 0
	.quad tree
