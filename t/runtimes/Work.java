public class Work {
	static int fibonacci(int n) {
		return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
	}

	// With an argument, the program says when it is warm, and runs until it is killed.
	public static void main(String[] args) {
		long total = 0;
		for (int i = 0; i < 1500 || args.length > 0; i++) {
			total += fibonacci(25);
			if (i == 500)
				System.out.println("warm");
		}
		System.exit(total > 0 ? 0 : 1);
	}
}
