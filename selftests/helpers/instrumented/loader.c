// SPDX-License-Identifier: GPL-2.0-only
/* loader PLUGIN: three times, a thread loads, runs and unloads it, and then exits. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static void *use_plugin(void *path)
{
	void *plugin = dlopen(path, RTLD_NOW);

	if (!plugin) {
		puts(dlerror());
		exit(1);
	}
	((void (*)(void))dlsym(plugin, "run_plugin"))();
	dlclose(plugin);
	puts(dlopen(path, RTLD_NOW | RTLD_NOLOAD) ? "still loaded" : "unloaded");
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	for (int i = 0; i < 3; i++)
		if (pthread_create(&thread, NULL, use_plugin, argv[1]) ||
		    pthread_join(thread, NULL))
			return 1;
	return 0;
}
