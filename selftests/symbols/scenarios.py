# SPDX-License-Identifier: GPL-2.0
"""Programs that start, exit and replace each other while they are sampled.

Every one spins in a function that is named after it, at the same address as the others, and
gives its process that name. A wrong name therefore shows in each sample.
"""

from collections import Counter
from pathlib import Path

from lib.reports import Recording

from .lookup import build

# NAME MILLISECONDS [wait | PROGRAM ARGUMENT...]
SPINNER = r"""
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

__attribute__((noinline)) void SPIN(int ms) {
    clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000);
    prctl(PR_SET_NAME, __func__);
    while (clock() < end)
        for (volatile int i = 0; i < 100000; i++);
}
void enter(int ms) { SPIN(ms); prctl(PR_SET_NAME, "between"); }
int main(int argc, char **argv) {
    enter(atoi(argv[1]));
    if (argc == 3)
        return puts("done"), fflush(stdout), getchar() != EOF;
    return argc > 2 ? execv(argv[2], argv + 2) : 0;
}
"""

# A container's first process: it runs a program, says so, and lives until its input ends.
INIT = r"""
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    if (!fork())
        return execv(argv[1], argv + 1);
    wait(NULL);
    puts("done");
    fflush(stdout);
    return getchar() != EOF;
}
"""

# [same | other] BEFORE AFTER. Moves its text as Node.js and PHP do, and spins between two commands.
# With "other", most of the new text differs from the file's.
MOVER = r"""
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

extern char __executable_start[], filler[];
void move(char *text, size_t size, char *spoilt, size_t count);
__asm__(".text; filler: .fill 65536, 1, 0x90");

int main(int argc, char **argv) {
    ElfW(Phdr) *first = (void *)getauxval(AT_PHDR), *code;
    char *start;

    while (first->p_type != PT_LOAD)
        first++;
    for (code = first; code->p_type != PT_LOAD || !(code->p_flags & PF_X);)
        code++;
    start = __executable_start + code->p_vaddr - first->p_vaddr;
    move(start - code->p_vaddr % 4096, code->p_memsz + code->p_vaddr % 4096, filler,
         argv[1][0] == 'o' ? 65536 : 0);
    if (system(argv[2]))
        return 1;
    enter(40);
    return system(argv[3]);
}
"""

# In a library, since it cannot run from the text that it replaces.
MOVE = r"""
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

void move(char *text, size_t size, char *spoilt, size_t count) {
    char *copy = memcpy(malloc(size), text, size);

    mmap(text, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
         -1, 0);
    memcpy(text, copy, size);
    memset(spoilt, 0xcc, count);
    mprotect(text, size, PROT_READ | PROT_EXEC);
}
"""

# Waits until the collection into r.tb7 has taken in all that has happened.
DRAINED = "until sep -mark -out r -quiet; do sleep 0.05; done"

# Outside, ./job is alpha. In the container the same path leads to a copy of omega that nothing
# else has, and the program has exited before the collector looks.
CONTAINER = f"""
cp alpha job; ./job 40
rm -rf root hold; mkdir root; mkfifo hold
unshare --mount --pid --fork sh -ec '
    mount -t tmpfs none root; mkdir -p "root$PWD"; cp omega "root$PWD/job"; cp init root
    exec chroot root /init "$PWD/job" 40' <hold |
{{ exec 3>hold; read -r said; {DRAINED}; }}
"""

# One is deleted after it has run. The other runs on without a name, as after an upgrade.
DELETED = f"""
cp alpha job; ./job 40; {DRAINED}; rm job
rm -f hold; mkfifo hold; cp omega job; exec 4<job; rm job
/proc/self/fd/4 40 wait <hold | {{ exec 3>hold; read -r said; {DRAINED}; }}
"""


def children(count: int) -> str:
    return f"for i in $(seq {count // 2}); do ./alpha 20; ./omega 20; done"


def spinner(folder: Path, name: str, *options: str) -> Path:
    return build(folder / name, SPINNER.replace("SPIN", name), *options)


def mover(folder: Path, *options: str) -> list[Path]:
    """The program, which spins in alpha(), and its library."""
    library = build(folder / "move.so", MOVE, "-shared", "-fPIC")
    source = SPINNER.replace("SPIN", "alpha").partition("int main")[0] + MOVER
    options = ("-fno-inline", "move.so", "-Wl,-rpath,$ORIGIN", *options)
    return [build(folder / "mover", source, *options), library]


def spun(recording: Recording, *names: str) -> Counter[tuple[str, str]]:
    """Samples by their thread's name and their function's, where both are among @names."""
    rows = recording.rows("samples")
    pairs = ((row["comm"], row["function"]) for row in rows)
    return Counter(pair for pair in pairs if pair[0] in names and pair[1] in names)


def is_user(sample: dict[str, str]) -> bool:
    return int(sample["address"], 16) < 1 << 63


def share_with_module(recording: Recording) -> tuple[int, float]:
    """The number of samples in user code, and the share of them whose module is known."""
    rows = [row for row in recording.rows("samples") if is_user(row)]
    return len(rows), sum(row["module"] != "[unknown]" for row in rows) / len(rows)
