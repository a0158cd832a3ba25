static int fibonacci(int n) => n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);

long total = 0;
for (var watch = System.Diagnostics.Stopwatch.StartNew(); watch.ElapsedMilliseconds < 3000;)
	total += fibonacci(25);
return total > 0 ? 0 : 1;
