import base from '../../ava.config.js';

// An engine takes up to 550 MB and a core to start, so the files run two at a time.
export default {...base, files: ['test/real/*.test.ts'], concurrency: 2, timeout: '3m'};
