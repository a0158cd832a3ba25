def fibonacci(n) = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2)

def outermost = (1..1000).sum { fibonacci(24) }

outermost
