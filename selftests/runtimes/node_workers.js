// SPDX-License-Identifier: GPL-2.0
// Workers, two at a time, whose scripts and functions have the same ids. Each names its function
// after its thread.
'use strict';
const { once } = require('events');
const { Worker } = require('worker_threads');

const source = `
  const tid = require('fs').readlinkSync('/proc/thread-self').split('/')[2];

  require('vm').runInThisContext(\`(function in_\${tid}() {
    let x = 0;
    for (let i = 0; i < 4e7; i++)
      x = x * 31 + i | 0;
    return x;
  })()\`, 'worker.js');`;

async function series() {
  for (let i = 0; i < 4; i++)
    await once(new Worker(source, { eval: true }), 'exit');
}

series();
series();
