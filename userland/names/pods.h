/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Kubernetes pods' names, from the files that the kubelet keeps on each node. */
#ifndef NAMES_PODS_H
#define NAMES_PODS_H

#include "util/intern.h"

struct pods {
	const char *logs; /* holds a directory NAMESPACE_POD_UID for each pod */
	struct intern names; /* UID -> "namespace/pod" */
};

/* Notes the pods of now, which may be gone by the time that they are asked for. */
void pods_init(struct pods *pods, const char *logs);
void pods_destroy(struct pods *pods);

/* "namespace/pod" for the cgroup at @path, or "". It lasts as long as @pods. */
const char *pods_find(struct pods *pods, const char *path);

#endif
