fibonacci(n) = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2)

@noinline outermost(n) = sum(fibonacci(n + i % 2) for i in 1:1500)

outermost(24)
