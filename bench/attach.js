// A warmed-up server: it has compiled 20,000 functions, and goes on calling the first HOT of them.
// It prints a line when it is ready. Its argument is HOT.
const functions = [];
for (let i = 0; i < 20000; i++)
  functions.push(eval(`(function f${i}(n) { let s = ${i}; while (n--) s = (s * 31 + n) | 0; return s; })`));
for (const f of functions) f(1);

const hot = functions.slice(0, Number(process.argv[2]));
let next = 0;
const work = () => hot[next++ % hot.length](20000);
for (const end = Date.now() + 500; Date.now() < end;) work();
for (let i = 0; i < 20; i++) eval(`(function flushesTheDump${i}() {})`)();
require("fs").writeSync(1, "ready\n");
for (;;) work();
