// Go's runtime, which every program has, is full of inlined calls.
package main

func mix(sum, i int) int { return sum*31 ^ i }

//go:noinline
func hot(count int) (sum int) {
	for i := 0; i < count; i++ {
		sum = mix(sum, i)
	}
	return sum
}

func main() { println(hot(100000000)) }
