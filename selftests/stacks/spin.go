// SPDX-License-Identifier: GPL-2.0
package main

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
}
