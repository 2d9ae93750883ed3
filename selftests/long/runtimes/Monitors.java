// SPDX-License-Identifier: GPL-2.0-only
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.concurrent.Executors;

/** An idle pool, and then a hot monitor. It prints for how many nanoseconds the victim slept. */
public class Monitors {
	static final Object monitor = new Object();
	static final ThreadMXBean threads = ManagementFactory.getThreadMXBean();
	static long waited;

	/** The JVM spins between its sleeps, which no hook on the scheduler sees. */
	static long timeOffCpu() {
		return System.nanoTime() - threads.getCurrentThreadCpuTime();
	}

	static void enter() {
		long start = timeOffCpu();

		synchronized (monitor) {
			waited += timeOffCpu() - start;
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
		timeOffCpu();
		System.out.println("ready");
		while (System.in.read() >= 0)
			play();
	}
}
