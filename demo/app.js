// Keeps three JIT-compiled functions busy: node app.js [SECONDS]
'use strict';

/** @param {number} n @returns {number} */
function fibonacci(n) {
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

/** @param {Uint8Array} sieve @returns {number} */
function countPrimes(sieve) {
	let count = 0;
	sieve.fill(0);
	for (let i = 2; i < sieve.length; i++) {
		if (sieve[i]) continue;
		count++;
		for (let j = 2 * i; j < sieve.length; j += i) sieve[j] = 1;
	}
	return count;
}

/** @param {number} limit @returns {number} */
function longestCollatz(limit) {
	let longest = 0;
	for (let start = 1; start < limit; start++) {
		let steps = 0;
		for (let n = start; n !== 1; n = n % 2 ? 3 * n + 1 : n / 2) steps++;
		longest = Math.max(longest, steps);
	}
	return longest;
}

const sieve = new Uint8Array(200000);
const end = Date.now() + 1000 * Number(process.argv[2] ?? 2);
let total = 0;
while (Date.now() < end) total += fibonacci(26) + countPrimes(sieve) + longestCollatz(2000);
process.exitCode = total > 0 ? 0 : 1;
