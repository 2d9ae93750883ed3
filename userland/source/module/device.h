/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The device, with the module behind it coming and going as commands need it. */
#ifndef SOURCE_MODULE_DEVICE_H
#define SOURCE_MODULE_DEVICE_H

#include <kontend/kontend.h>
#include <stdbool.h>

enum device_mode {
	DEVICE_LOAD, /* load the module if need be */
	DEVICE_LOADED, /* never load it, and say what to run */
};

/*
 * NULL after explaining why. From here on SIGPIPE is ignored, so that a closed
 * pipe is a write error, and the caller still gets to device_close().
 */
struct kontend *device_open(enum device_mode mode);
/* Also unloads the module, if a command loaded it and nothing else uses it. NULL is harmless. */
void device_close(struct kontend *device);
/* Keep the module until the result, which may be NULL, is given to device_close(). */
struct kontend *device_put_off_unload(void);
/* Was the module loaded by a command for its own use, rather than by the user? */
bool device_unloads_on_close(void);

/* Explain an ioctl's failure, if @err is one, and return @err. @action follows "cannot". */
int device_explain(int err, const char *action);
/* The same for a configuration, whose errors have meanings of their own. */
int device_explain_config(int err);

/* Has the module KONTEND_FEATURE_SLEEPS? If not, this says what to do if asked to @explain. */
bool device_has_sleeps(struct kontend *device, bool explain);
bool device_has_blame(struct kontend *device);

#endif
