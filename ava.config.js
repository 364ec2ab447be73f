export default {
  files: ['test/**/*.test.ts', '!test/real/**', '!test/soak/**'],
  extensions: {ts: 'module'},
  nodeArguments: ['--import=tsx'],
  workerThreads: false,
  timeout: '2m',
};
