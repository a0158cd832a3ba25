function fibonacci(n) {
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function repeat() {
	let total = 0;
	for (let i = 0; i < 600; i++)
		total += fibonacci(25);
	return total;
}

// This function runs once, so it stays in the interpreter.
function outermost() {
	return repeat() > 0;
}

outermost();
