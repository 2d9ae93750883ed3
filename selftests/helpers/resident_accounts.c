// SPDX-License-Identifier: GPL-2.0-only
/* Prints the accounts of the resident recorder's rings, as JSON. */
#include <err.h>
#include <inttypes.h>
#include <kontend/kontend.h>
#include <stdio.h>
#include <string.h>

int main(void)
{
	struct kontend_accounts accounts = { .size = sizeof(accounts) };
	struct kontend_reader *reader = NULL;
	struct kontend *device = NULL;
	int error = kontend_open(&device) ?: kontend_resident_attach(device);

	error = error ?: kontend_reader_open(device, &reader);
	error = error ?: kontend_reader_accounts(reader, KONTEND_ALL_CPUS, &accounts);
	if (error)
		errx(1, "%s", strerror(-error));
	printf("{\"written\": %" PRIu64 ", \"overwritten\": %" PRIu64 ", \"unread\": %" PRIu64
	       "}\n",
	       accounts.written, accounts.overwritten, accounts.unread);
	kontend_reader_close(reader);
	kontend_close(device);
	return 0;
}
