// SPDX-License-Identifier: GPL-2.0-only
import java.io.BufferedReader;
import java.io.FileReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.concurrent.Executors;

/** An idle pool, and then a hot monitor. It prints for how many nanoseconds the victim slept. */
public class Monitors {
	static final String SCHEDSTAT = "/proc/thread-self/schedstat";
	static final Object monitor = new Object();
	static final ThreadMXBean threads = ManagementFactory.getThreadMXBean();
	static long waited;

	/** The JVM spins between its sleeps, and can be preempted meanwhile. Neither is a sleep. */
	static long timeAsleep() {
		try (BufferedReader stat = new BufferedReader(new FileReader(SCHEDSTAT))) {
			long queued = Long.parseLong(stat.readLine().split(" ")[1]);

			return System.nanoTime() - threads.getCurrentThreadCpuTime() - queued;
		} catch (IOException error) {
			throw new UncheckedIOException(error);
		}
	}

	static void enter() {
		long start = timeAsleep();

		synchronized (monitor) {
			waited += timeAsleep() - start;
		}
	}

	static void play() throws Exception {
		waited = 0;
		for (int i = 0; i < 5; i++) {
			Thread victim = new Thread(Monitors::enter, "victim");

			synchronized (monitor) {
				victim.start();
				while (victim.getState() != Thread.State.BLOCKED)
					Thread.sleep(1);
				Thread.sleep(400);
			}
			victim.join();
		}
		System.out.println(waited);
		System.out.println("done");
	}

	public static void main(String[] arguments) throws Exception {
		Executors.newFixedThreadPool(2).submit(Thread::yield).get();
		timeAsleep();
		System.out.println("ready");
		while (System.in.read() >= 0)
			play();
	}
}
