// SPDX-License-Identifier: GPL-2.0-only
import java.util.HashMap;
import java.util.Map;

/**
 * Eight threads look up prices in a cache, and print a line for each. With the argument "inside",
 * they keep the cache's monitor while they ask a slow backend.
 */
public class Prices {
	static final Map<Long, Long> cache = new HashMap<>();

	static long askBackend(long item) {
		try {
			Thread.sleep(50);
		} catch (InterruptedException e) {
			throw new IllegalStateException(e);
		}
		return item % 100;
	}

	static synchronized void fetchInside(long item) {
		cache.put(item, askBackend(item));
	}

	static void fetchOutside(long item) {
		long price = askBackend(item);

		synchronized (Prices.class) {
			cache.put(item, price);
		}
	}

	static void serve(boolean inside) {
		for (long item = 0;; item++) {
			if (inside)
				fetchInside(item);
			else
				fetchOutside(item);
			System.out.println(item);
		}
	}

	public static void main(String[] arguments) {
		for (int i = 0; i < 8; i++)
			new Thread(() -> serve(arguments[0].equals("inside")), "request-" + i).start();
	}
}
