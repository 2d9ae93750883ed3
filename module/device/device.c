// SPDX-License-Identifier: GPL-2.0-only
/* /dev/kontend, and who may open it. */
#include "device/device.h"

#include <linux/compat.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/pid_namespace.h>
#include <linux/poll.h>
#include <linux/security.h>
#include <linux/slab.h>

#include "control/lifecycle.h"
#include "control/resident.h"
#include "device/ioctl.h"
#include "device/mapping.h"
#include "device/visit.h"

static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct kontend_client *client = file->private_data;
	struct kontend_recorder *recorder = kontend_client_recorder(client);

	if (!recorder)
		return -ENXIO;
	if (client->resident && !kontend_resident_is(recorder))
		return -ESTALE;
	/* Records already written cannot be translated. */
	if (recorder->format.pid_ns != client->pid_ns)
		return -EXDEV;
	return kontend_mapping_mmap(recorder, vma, !client->resident);
}

static __poll_t device_poll(struct file *file, poll_table *table)
{
	struct kontend_client *client = file->private_data;
	struct kontend_recorder *recorder = kontend_client_recorder(client);

	if (!recorder)
		return EPOLLERR;
	poll_wait(file, &recorder->readers, table);
	/* A reader of the resident recorder may know nothing of samples, and would never sleep. */
	if (recorder->samples && (!client->resident || READ_ONCE(client->reads_samples)) &&
	    kontend_stack_samples_pending(recorder->samples))
		return EPOLLIN | EPOLLRDNORM;
	/* The resident recorder's readers keep their positions to themselves. */
	return client->resident ? 0 : kontend_mapping_poll(recorder);
}

static int device_open(struct inode *inode, struct file *file)
{
	struct kontend_client *client;
	int err;

	/* Waits reveal what every task does, and their addresses reveal the kernel's layout. */
	if (!perfmon_capable() || !(capable(CAP_SYSLOG) || capable(CAP_SYS_ADMIN)))
		return -EACCES;
	err = security_locked_down(LOCKDOWN_TRACEFS);
	if (err)
		return err;

	client = kzalloc(sizeof(*client), GFP_KERNEL);
	if (!client)
		return -ENOMEM;
	client->pid_ns = get_pid_ns(task_active_pid_ns(current));
	mutex_init(&client->mutex);
	file->private_data = client;
	return stream_open(inode, file);
}

/* This runs after the last close and the last unmap. */
static int device_release(struct inode *inode, struct file *file)
{
	struct kontend_client *client = file->private_data;

	kontend_recorder_put(client->recorder);
	put_pid_ns(client->pid_ns);
	mutex_destroy(&client->mutex);
	kfree(client);
	return 0;
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.unlocked_ioctl = kontend_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = device_mmap,
	.poll = device_poll,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "kontend",
	.fops = &device_operations,
	/* Access depends on capabilities, so that a service can have it without being root. */
	.mode = 0666,
};

int __init kontend_device_init(void)
{
	return misc_register(&device);
}

void kontend_device_exit(void)
{
	misc_deregister(&device);
	kontend_visit_exit();
}
