<?php
function fibonacci($n)
{
	return $n < 2 ? $n : fibonacci($n - 1) + fibonacci($n - 2);
}

// As under php-fpm, one worker compiles the function and all workers run it.
for ($i = 0; $i < 3; $i++)
	if (pcntl_fork() == 0) {
		usleep(100000 * $i);
		exit(fibonacci(34) > 0 ? 0 : 1);
	}
while (pcntl_wait($status) > 0);
