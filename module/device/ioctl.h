/* SPDX-License-Identifier: GPL-2.0-only */
/* The device's ioctls. */
#ifndef KONTEND_DEVICE_IOCTL_H
#define KONTEND_DEVICE_IOCTL_H

#include <linux/fs.h>
#include <linux/mutex.h>

/* One open of the device: its file's private data. */
struct kontend_client {
	struct pid_namespace *pid_ns; /* the opener's */
	struct mutex mutex; /* protects setting the fields below, which happens once */
	struct kontend_recorder *recorder;
	bool resident;

	bool reads_samples; /* it has asked for stack samples */
};

static inline struct kontend_recorder *kontend_client_recorder(struct kontend_client *client)
{
	/* Pairs with the release in adopt(). */
	return smp_load_acquire(&client->recorder);
}

long kontend_ioctl(struct file *file, unsigned int number, unsigned long argument);

#endif
