// SPDX-License-Identifier: GPL-2.0
// Reaches a loop in many ways, each under a name of its own, and prints the stack that V8 sees
// there. Its arguments are a tier, and how often to take each way beforehand.
'use strict';
const fs = require('fs');
const vm = require('vm');
const zlib = require('zlib');
const { fileURLToPath } = require('url');

const [tier, warmUps] = [process.argv[2], Number(process.argv[3])];
const noise = Buffer.from(Array.from({ length: 20000 }, (_, i) => i * i >> 3));
let isWarm = false;

Error.stackTraceLimit = Infinity;
Error.prepareStackTrace = (_, sites) => sites
  .filter(site => site.getLineNumber() && !site.isAsync() &&
                  !site.getFileName()?.startsWith('wasm:'))
  .map(site => {
    const file = site.getFileName() ?? '[eval]';

    return [site.getFunctionName() ?? '(anonymous)',
            file.startsWith('file:') ? fileURLToPath(file) : file, site.getLineNumber()];
  });

// This thread's CPU time, which the first call brings up to date.
function now() {
  process.cpuUsage();
  return parseInt(fs.readFileSync('/proc/thread-self/schedstat', 'latin1')) / 1e9;
}

// Much of its time is in a native library.
function spin(name) {
  if (!isWarm)
    return 0;

  const stack = new Error().stack;
  const end = now() + 0.006;
  let x = 0;

  do {
    zlib.deflateSync(noise);
    for (let i = 0; i < 10000; i++)
      x = x * 31 + i | 0;
  } while (now() < end);
  fs.writeSync(1, JSON.stringify([name, stack.slice(2)]) + '\n');
  return x;
}

// Inlined, it would have its callers deoptimized when it first goes on.
%NeverOptimizeFunction(spin);

function leafFor(way) {
  const name = `leaf_${tier}_${way}`;

  return vm.runInThisContext(`spin => function ${name}() { return spin('${name}') & 0; }`,
                             'leaf.js')(spin);
}

function compile(source, options) {
  return vm.runInThisContext(source, options);
}

function inner(leaf) {
  return leaf() + 1;
}

function middle(leaf) {
  return 1 +
    inner(leaf);
}

function recurse(leaf, depth) {
  if (depth)
    return recurse(leaf, depth - 1) + 1;
  return leaf();
}

class Base {
  field = this.constructor.leaf?.();

  constructor(leaf) {
    leaf?.();
  }

  get value() {
    return this.leaf();
  }

  #hidden(leaf) {
    return leaf();
  }

  reveal(leaf) {
    return this.#hidden(leaf);
  }
}

class Derived extends Base {}

function Old() {}
Old.prototype.method = function (leaf) {
  return leaf();
};

function* generate(leaf) {
  yield 1;
  yield leaf();
}

// (func (export "run") (call $leaf))
const wasm = new WebAssembly.Module(Buffer.from(
  '0061736d01000000010401600000020701016d0166000003020100070701' + '0372756e00010a0601040010000b',
  'hex'));

const lines = (count, line) => Array.from({ length: count }, (_, i) => line(i)).join('\n');
const plain = '(function plain(leaf) {\n\n  return leaf();\n})';

// Each takes the leaf, and returns the function to call.
const ways = {
  nested: leaf => () => middle(leaf),
  recursive: leaf => () => recurse(leaf, 20),
  constructed: leaf => () => new Base(leaf),
  getter: leaf => (object => () => object.value)(Object.assign(new Base(), { leaf })),
  hidden: leaf => () => new Base().reveal(leaf),
  field: leaf => (Object.assign(Derived, { leaf }), () => new Derived()),
  statics: leaf => () => class Statics { static field = leaf(); },
  inferred: leaf => () => new Old().method(leaf),
  generator: leaf => () => [...generate(leaf)],
  mapped: leaf => () => [1].map(() => leaf()),
  sorted: leaf => () => [2, 1].sort(() => leaf()),
  replaced: leaf => () => 'abc'.replace(/b/, () => leaf()),
  revived: leaf => () => JSON.parse('1', () => leaf()),
  bound: leaf => inner.bind(null, leaf),
  proxy: leaf => (proxy => () => proxy.x)(new Proxy({}, { get() { return leaf(); } })),
  wasm: leaf => (run => () => run())(new WebAssembly.Instance(wasm, { m: { f: leaf } }).exports.run),
  evaluated: leaf => (0, eval)(plain).bind(null, leaf),
  wide: leaf => compile(`(function wide(leaf) {\n${lines(300, i => `let v${i} = leaf.p${i};`)}
    leaf();\n${lines(300, i => `leaf.q = v${i};`)}\n})`, 'wide.js').bind(null, leaf),
  locals: leaf => compile(`(function locals(leaf) {\n${lines(90, i => `let v${i} = ${i};`)}
    leaf();\nreturn () => [${lines(90, i => `v${i},`)}];\n})`, 'locals.js').bind(null, leaf),
  unicode: leaf => compile('// ☃\r\n\r\u2028(function 関数𝒳(leaf) {\r\n  return leaf();\r\n})',
                           'スクリプト.js').bind(null, leaf),
  cons: leaf => compile(plain, lines(3, i => `long-folder-${i}`).replaceAll('\n', '/') +
                        `/${tier}-ü☃.js`).bind(null, leaf),
  sliced: leaf => compile(`junk\n\n${plain}\n\njunk`.slice(6, -6),
                          `junk/a-sliced-name-${tier}.js/junk`.slice(5, -5)).bind(null, leaf),
  offset: leaf => compile(plain, { filename: 'offset.js', lineOffset: 100 }).bind(null, leaf),
};

function take(way, run) {
  for (let i = 0; i <= warmUps; i++) {
    isWarm = i === warmUps;
    run();
  }
}

async function main() {
  const path = `${process.cwd()}/a module ${tier}.mjs`;

  for (const way in ways)
    take(way, ways[way](leafFor(way)));
  globalThis.leaf = leafFor('module');
  fs.writeFileSync(path, 'export let a, b;\nexport const arrow = () => leaf();\n\narrow();\n');
  await import(path);
  setTimeout(() => {}, 200); // the last names are still to be read
}

main();
