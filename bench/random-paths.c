/* random-paths SECONDS: calls functions in a random order, so nearly every stack is distinct. */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#define DEPTH 16
#define STEPS(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(a) X(b) X(c) X(d) X(e) X(f)

static void (*const steps[16])(int depth);
static volatile uint64_t state = 1;

#define DEFINE(n)                                                         \
	static void step_##n(int depth)                                   \
	{                                                                 \
		state = state * UINT64_C(6364136223846793005) + 0x##n##1; \
		if (depth)                                                \
			steps[state >> 60](depth - 1);                    \
		for (int i = depth ? 1 : 200; i; i--)                     \
			state++;                                          \
	}
#define NAME(n) step_##n,

STEPS(DEFINE)
static void (*const steps[16])(int depth) = { STEPS(NAME) };

int main(int argc, char **argv)
{
	while (argc == 2 && clock() < atof(argv[1]) * CLOCKS_PER_SEC)
		for (int i = 0; i < 10000; i++)
			step_0(DEPTH);
	return 0;
}
