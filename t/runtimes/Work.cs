public static class Work
{
	static int fibonacci(int n) => n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);

	// Formatting a number runs the library's precompiled code.
	public static int Main()
	{
		long total = 0;
		for (int i = 0; i < 100000; i++)
			total += (fibonacci(14) / (i + 1.0)).ToString("N3").Length;
		return total > 0 ? 0 : 1;
	}
}
