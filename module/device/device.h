/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KONTEND_DEVICE_DEVICE_H
#define KONTEND_DEVICE_DEVICE_H

int kontend_device_init(void);
void kontend_device_exit(void);

#endif
