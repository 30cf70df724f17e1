// SPDX-License-Identifier: GPL-2.0
/* replay --target=NAME FILE...: runs each file once, and names those that the parser refused. */
#include <err.h>
#include <fcntl.h>
#include <unistd.h>

#include "fuzz/fuzz.h"

int main(int argc, char **argv)
{
	static uint8_t contents[1 << 20];
	int status = 0;

	LLVMFuzzerInitialize(&argc, &argv);
	for (int i = 2; i < argc; i++) {
		int fd = open(argv[i], O_RDONLY | O_CLOEXEC);
		ssize_t size = read(fd, contents, sizeof(contents));

		if (size < 0)
			err(2, "cannot read %s", argv[i]);
		close(fd);
		if (!fuzz_one((struct bytes){ contents, (size_t)size })) {
			warnx("refused %s", argv[i]);
			status = 1;
		}
	}
	return status;
}
