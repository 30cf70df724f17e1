// SPDX-License-Identifier: GPL-2.0
// Go that calls C, the vdso, and C that calls Go again.
package main

/*
#cgo CFLAGS: -O1 -fomit-frame-pointer
extern void callback(void);

static __attribute__((noinline)) void c_leaf(void)
{
	for (long i = 0; i < 200000000; i++)
		__asm__ volatile("" : : "r" (i));
}

static __attribute__((noinline)) void c_middle(void)
{
	c_leaf();
	callback();
	__asm__ volatile("");
}
*/
import "C"

import "time"

var total int

//go:noinline
func leaf() {
	for i := 0; i < 200000000; i++ {
		total += i
	}
}

//export callback
func callback() {
	leaf()
}

//go:noinline
func foreign() {
	C.c_middle()
}

//go:noinline
func clock() {
	start := time.Now()
	for i := 0; i < 3000000; i++ {
		total += int(time.Since(start))
	}
}

func main() {
	foreign()
	clock()
}
