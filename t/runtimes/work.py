def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def outermost():
    for _ in range(2000):
        fibonacci(15)


outermost()
