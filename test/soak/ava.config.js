import base from '../../ava.config.js';

const files = ['test/soak/*.test.ts', ...(process.env.SOAK_OWN_MOUNTS ? [] : ['!test/soak/full-disk.test.ts'])];

// One at a time, since the tests hold the daemon to limits of time and memory.
export default {...base, files, concurrency: 1, serial: true, timeout: '60m'};
