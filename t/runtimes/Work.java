public class Work {
	static int fibonacci(int n) {
		return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
	}

	public static void main(String[] args) {
		long total = 0;
		for (long end = System.nanoTime() + 3_000_000_000L; System.nanoTime() < end;)
			total += fibonacci(25);
		System.exit(total > 0 ? 0 : 1);
	}
}
