import java.util.TreeMap;

// Keeps 200 threads busy for a number of seconds.
public class Threads {
	static void work(long until) {
		while (System.nanoTime() < until) {
			TreeMap<String, Integer> counts = new TreeMap<>();
			for (int i = 0; i < 2000; i++)
				counts.merge(Integer.toHexString(i * 7919 % 1000), 1, Integer::sum);
			Thread.yield();
		}
	}

	public static void main(String[] args) {
		long until = System.nanoTime() + (long)(Double.parseDouble(args[0]) * 1e9);
		for (int i = 0; i < 200; i++)
			new Thread(() -> work(until)).start();
	}
}
