// SPDX-License-Identifier: GPL-2.0-only
/*
 * deadlock SCENE: gets stuck on pthread mutexes. Once it is, it prints its threads' ids and
 * creates the file "stuck". Some scenes go on when there is a file "go".
 */
#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <signal.h>

#include "fixture/driver.h"
#include "helpers/rival.h"
#include "helpers/shared_mutex.h"

#define OUT_OF_LINE __attribute__((noinline))

static pthread_mutex_t left_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t right_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold;
static pid_t rivals[2];

static void create_file(const char *name)
{
	close(open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
}

static void await_file(const char *name)
{
	while (access(name, F_OK))
		usleep(2000);
}

static void stay_stuck(void)
{
	printf("[%d, %d]\n", rivals[0], rivals[1]);
	fflush(stdout);
	create_file("stuck");
	await_file("go");
}

static OUT_OF_LINE void *left_then_right(void *rival)
{
	pthread_mutex_lock(&left_mutex);
	pthread_barrier_wait(&both_hold);
	rival_arrives(rival);
	pthread_mutex_lock(&right_mutex);
	return NULL;
}

static OUT_OF_LINE void *right_then_left(void *rival)
{
	pthread_mutex_lock(&right_mutex);
	pthread_barrier_wait(&both_hold);
	/* If both set up the shim at once, one would sleep for that. */
	rival_await_sleep(&rivals[0]);
	rival_arrives(rival);
	pthread_mutex_lock(&left_mutex);
	return NULL;
}

static OUT_OF_LINE void *take_left(void *rival)
{
	rival_arrives(rival);
	pthread_mutex_lock(&left_mutex);
	pthread_mutex_unlock(&left_mutex);
	return NULL;
}

static pthread_t start(void *(*function)(void *), pid_t *rival)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, rival))
		errx(1, "cannot create a thread");
	return thread;
}

static void scene_pair(void)
{
	pthread_barrier_init(&both_hold, NULL, 2);
	start(left_then_right, &rivals[0]);
	start(right_then_left, &rivals[1]);
	rival_await_sleep(&rivals[1]);
	stay_stuck();
}

/* One wait, which is over before the file "over" is there. Then it stays until "end". */
static void scene_passing(void)
{
	pthread_t thread;

	pthread_mutex_lock(&left_mutex);
	thread = start(take_left, &rivals[0]);
	rival_await_futex(&rivals[0], NULL, 0);
	stay_stuck();
	pthread_mutex_unlock(&left_mutex);
	pthread_join(thread, NULL);
	create_file("over");
	await_file("end");
}

/* The process lives on as another program, which leaves the old memory as it was. */
static void scene_exec(void)
{
	scene_pair();
	execlp("sh", "sh", "-c", ": >over; until [ -e end ]; do sleep 0.01; done", NULL);
	err(1, "sh");
}

static void scene_alone(void)
{
	pthread_mutex_lock(&left_mutex);
	take_left(&rivals[0]);
}

static OUT_OF_LINE void lock_file(void)
{
	if (flock(open("ledger", O_WRONLY | O_CREAT | O_CLOEXEC, 0644), LOCK_EX))
		err(1, "ledger");
}

static OUT_OF_LINE void lock_record(void)
{
	struct flock range = { .l_type = F_WRLCK };

	if (fcntl(open("index", O_WRONLY | O_CREAT | O_CLOEXEC, 0644), F_SETLKW, &range))
		err(1, "index");
}

static OUT_OF_LINE void lock_kernel_mutex(void)
{
	if (ioctl(open(FIXTURE_DEVICE, O_RDWR | O_CLOEXEC), FIXTURE_BORROW,
		  &(struct fixture_request){}))
		err(1, FIXTURE_DEVICE);
}

struct shared {
	pthread_mutex_t mutex;
	pid_t child;
};

static struct shared *shared;

static OUT_OF_LINE void lock_shared_mutex(void)
{
	if (pthread_mutex_lock(&shared->mutex))
		errx(1, "cannot lock the shared mutex");
}

/*
 * Each of @count processes has one of @locks and wants the one before it. This process has the
 * first, and so closes the circle.
 */
static void make_circle(void (*const *locks)(void), size_t count)
{
	shared = shared_mutex_map(sizeof(*shared));
	locks[0]();
	printf("[%d", getpid());
	for (size_t i = 1; i < count; i++) {
		shared->child = 0;
		if (!fork()) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			locks[i]();
			rival_arrives(&shared->child);
			locks[i - 1]();
			_exit(0);
		}
		rival_await_sleep(&shared->child);
		printf(", %d", shared->child);
	}
	puts("]");
	fflush(stdout);
	locks[count - 1]();
}

int main(int argc, char **argv)
{
	static void (*const locks[])(void) = { lock_shared_mutex, lock_file, lock_record,
					       lock_kernel_mutex };
	const char *scene = argc == 2 ? argv[1] : "";

	if (!strcmp(scene, "pair"))
		scene_pair();
	else if (!strcmp(scene, "passing"))
		scene_passing();
	else if (!strcmp(scene, "exec"))
		scene_exec();
	else if (!strcmp(scene, "alone"))
		scene_alone();
	else if (!strcmp(scene, "mixed"))
		make_circle(locks, 2);
	else if (!strcmp(scene, "kernel"))
		make_circle(locks, 4);
	else
		errx(2, "usage: deadlock pair|passing|exec|alone|mixed|kernel");
	return 0;
}
