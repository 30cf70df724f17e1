// SPDX-License-Identifier: GPL-2.0
/*
 * unframed32 ROUNDS: a 32-bit program without frame pointers or a C library.
 * In each round middle() spins in leaf32(), and reads /dev/zero through the vdso.
 * With 0 it goes on for ever.
 */
#define noinline __attribute__((noinline))

enum { SYSCALL_EXIT = 1, SYSCALL_READ = 3, SYSCALL_OPEN = 5, AUXV_SYSINFO = 32 };

void begin(char **arguments);

static void *gate;
static char buffer[1 << 16];

__asm__(".text\n"
	".globl _start\n"
	".type _start, @function\n"
	"_start:\n"
	"	lea 4(%esp), %eax\n"
	"	push %eax\n"
	"	call begin\n"
	"	hlt\n"
	".size _start, . - _start\n");

static noinline long enter(long number, long a, long b, long c)
{
	__asm__ volatile("call *%4" : "+a" (number) : "b" (a), "c" (b), "d" (c), "m" (gate)
			 : "memory");
	return number;
}

static noinline void leaf32(void)
{
	for (int i = 0; i < 20000; i++)
		__asm__ volatile("");
}

static noinline void middle(long zero)
{
	leaf32();
	enter(SYSCALL_READ, zero, (long)buffer, sizeof(buffer));
	__asm__ volatile("");
}

noinline void begin(char **arguments)
{
	unsigned long rounds = 0;
	char **word = arguments;
	long zero;

	for (const char *digit = arguments[1]; digit && *digit; digit++)
		rounds = 10 * rounds + (unsigned long)(*digit - '0');
	for (int lists = 2; lists; word++)
		lists -= !*word;
	while ((long)word[0] != AUXV_SYSINFO)
		word += 2;
	gate = word[1];

	zero = enter(SYSCALL_OPEN, (long)"/dev/zero", 0, 0);
	while (--rounds)
		middle(zero);
	enter(SYSCALL_EXIT, 0, 0, 0);
	__builtin_trap();
}
