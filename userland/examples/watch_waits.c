// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Print the next COUNT lock waits of the whole machine, in time order.
 *
 *	cc -o watch_waits watch_waits.c -lkontend
 *	sudo kontend load && sudo ./watch_waits 20
 */
#include <kontend/kontend.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int print_waits(struct kontend_reader *reader, long count)
{
	const struct kontend_record *record;

	while (count > 0) {
		int result = kontend_reader_next(reader, 0, &record);

		if (!result) {
			fflush(stdout);
			result = kontend_reader_wait(reader, 100);
		} else if (result > 0 && record->type == KONTEND_RECORD_WAIT) {
			const struct kontend_wait_record *wait = (const void *)record;

			printf("%llu cpu %u tid %u waited %llu ns for %#llx\n", record->time,
			       record->cpu, record->tid, wait->wait_ns, wait->key.lock);
			count--;
		} else if (result > 0 && record->type == KONTEND_RECORD_LOSS) {
			const struct kontend_loss_record *loss = (const void *)record;

			printf("%llu cpu %u lost %llu\n", record->time, record->cpu, loss->count);
		}
		if (result < 0)
			return result;
	}
	return 0;
}

int main(int argc, char **argv)
{
	struct kontend_config config = { .size = sizeof(config), .flags = KONTEND_CONFIG_EVENTS };
	struct kontend_reader *reader = NULL;
	struct kontend *device = NULL;
	int err;

	err = kontend_open(&device);
	if (!err)
		err = kontend_configure(device, &config);
	if (!err)
		err = kontend_reader_open(device, &reader);
	if (!err)
		err = kontend_enable(device);
	if (!err)
		err = print_waits(reader, argc > 1 ? strtol(argv[1], NULL, 10) : 20);
	if (err)
		fprintf(stderr, "%s: %s\n", KONTEND_DEVICE, strerror(-err));
	kontend_reader_close(reader);
	kontend_close(device);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
