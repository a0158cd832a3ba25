using System.Collections.Generic;
using System.Linq;

public static class Work
{
	static int fibonacci(int n) => n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);

	// The library's precompiled code runs too, and so do the stubs of interfaces and delegates.
	public static int Main()
	{
		var names = new Dictionary<string, int>();
		for (int i = 0; i < 3000; i++) {
			foreach (var n in Enumerable.Range(i, 100).Where(n => n % 3 > 0).OrderBy(n => n % 7))
				names[(n / 7.0).ToString("N3")] = n;
			names[""] = fibonacci(22);
		}
		return names.Count > 0 ? 0 : 1;
	}
}
