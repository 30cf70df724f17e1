// SPDX-License-Identifier: GPL-2.0
// caller_N, which stays, calls fN of mN.js, which is then thrown away. They are all of one size,
// and every second one is optimized. Each spends some of its time in burn(), as a caller. Its
// parent is kept stopped for a part of the time, so that it reads some frames only when others have
// taken their place.
'use strict';
const vm = require('vm');

const COUNT = 1000;
const callers = vm.runInThisContext(
  `[${Array.from({ length: COUNT }, (_, i) => `function caller_${i}(f, n) { return f(n); }`)}]`,
  'callers.js');

globalThis.burn = function burn(x) {
  for (let i = 0; i < 10000; i++)
    x = x * 31 + i | 0;
  return x;
};
%NeverOptimizeFunction(burn);

function make(number) {
  const digits = String(number).padStart(4, '0');
  const [before, after] = ['\n'.repeat(number % 20), '\n'.repeat(20 - number % 20)];
  const loop = 'let x = 0; for (let i = 0; i < n; i++) x = x * 31 + i | 0; return burn(x);';
  const f = vm.runInThisContext(`${before}(function f${digits}(n) { ${loop} })${after}`,
                                `m${digits}.js`);

  if (number % 2) {
    %PrepareFunctionForOptimization(f);
    f(10);
    %OptimizeFunctionOnNextCall(f);
    f(10);
  } else {
    %NeverOptimizeFunction(f);
  }
  return f;
}

function run(number) {
  const f = make(number), start = process.cpuUsage();
  let used;

  do {
    callers[number](f, number % 2 ? 200000 : 10000);
    used = process.cpuUsage(start);
  } while (used.user + used.system < 700);
}

try {
  for (let number = 0; number < COUNT; number++) {
    if (number % 200 === 140 || number % 200 === 199)
      process.kill(process.ppid, number % 200 === 140 ? 'SIGSTOP' : 'SIGCONT');
    run(number);
    if (number % 20 === 0)
      gc();
  }
} finally {
  process.kill(process.ppid, 'SIGCONT');
}
