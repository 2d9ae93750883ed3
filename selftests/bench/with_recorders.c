// SPDX-License-Identifier: GPL-2.0-only
/* with_recorders COUNT COMMAND...: run a command while that many default recorders are enabled. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <kontend/kontend.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct kontend_config config = { .size = sizeof(config), .flags = KONTEND_CONFIG_STATS };
	struct kontend *device;

	if (argc < 3)
		errx(2, "usage: with_recorders COUNT COMMAND...");
	for (long count = strtol(argv[1], NULL, 10); count > 0; count--) {
		int result = kontend_open(&device);

		if (!result)
			result = kontend_configure(device, &config) ?: kontend_enable(device);
		errno = -result;
		/* The command inherits them, and they go when it ends. */
		if (result || fcntl(kontend_fd(device), F_SETFD, 0))
			err(1, "cannot start a recorder");
	}
	execvp(argv[2], argv + 2);
	err(127, "%s", argv[2]);
}
