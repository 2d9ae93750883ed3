// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Scopes and profilers in C++. Each worker saves a capture of its own:
 *
 *	c++ -O2 -o workers workers.cc -lkontend
 *	./workers
 *	kontend export --format chrome worker-0.kontend worker-1.kontend >timeline.json
 */
#include <kontend/trace.h>

#include <cstring>
#include <iostream>
#include <stdexcept>
#include <string>
#include <thread>

static const int nr_frames = 20;

KONTEND_TIMER(decode, "decoding a frame");

static void decode(int frame)
{
	KONTEND_SCOPE("decode"); // the exception closes it too

	if (frame % 10 == 9)
		throw std::runtime_error("frame " + std::to_string(frame) + " is damaged");
	KONTEND_TIMER_BEGIN(decode);
	std::this_thread::sleep_for(std::chrono::microseconds(100));
	KONTEND_TIMER_END(decode);
}

static int work(int worker)
{
	const std::string path = "worker-" + std::to_string(worker) + ".kontend";
	kontend_profiler *profiler;
	int err = kontend_profiler_new(&profiler);

	if (err)
		return err;
	for (int frame = 0; frame < nr_frames; frame++) {
		const std::string name = "frame " + std::to_string(frame);
		const uint64_t start_ns = kontend_time_ns();

		try {
			decode(frame);
		} catch (const std::exception &error) {
			kontend_log("worker %d: %s", worker, error.what());
			kontend_profiler_add(profiler, KONTEND_NAME("damaged"), 1);
		}
		kontend_profiler_interval(profiler, kontend_name(name.c_str()), start_ns,
					  kontend_time_ns(), KONTEND_LEVEL_INFO);
	}
	err = kontend_profiler_save(profiler, path.c_str(), nullptr, "decoder", "example", worker);
	kontend_profiler_free(profiler);
	return err;
}

int main()
{
	int errors[2];
	std::thread first([&] { errors[0] = work(0); });
	std::thread second([&] { errors[1] = work(1); });

	first.join();
	second.join();
	for (int err : errors) {
		if (err) {
			std::cerr << "cannot save a profiler: " << std::strerror(-err) << '\n';
			return 1;
		}
	}
	return 0;
}
