// SPDX-License-Identifier: GPL-2.0
package main

import "runtime"

var total int

//go:noinline
func leaf() {
	for i := 0; i < 1000; i++ {
		total += i
	}
}

//go:noinline
func middle() {
	for i := 0; i < 300000; i++ {
		leaf()
	}
}

func main() {
	middle()
	// The scheduler runs on the thread's own stack, below mcall().
	for i := 0; i < 5000000; i++ {
		runtime.Gosched()
	}
}
