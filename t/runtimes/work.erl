-module(work).
-export([main/0]).

fibonacci(N) when N < 2 -> N;
fibonacci(N) -> fibonacci(N - 1) + fibonacci(N - 2).

main() ->
    _ = [fibonacci(25) || _ <- lists:seq(1, 600)],
    halt().
