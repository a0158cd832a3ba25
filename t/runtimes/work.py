import time


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


end = time.monotonic() + 3
while time.monotonic() < end:
    fibonacci(20)
