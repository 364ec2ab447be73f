const afterMs = 500;

/**
 * On a machine with much memory, V8 lets the heap grow to four times what is live before it collects, so one long
 * message would leave a daemon holding hundreds of MiB. The flag waits until start-up is over, because setting one
 * makes V8 discard the saved bytecode of every module that is loaded later.
 */
export function restrainHeap(): void {
  setTimeout(async () => (await import('node:v8')).setFlagsFromString('--heap-growing-percent=50'), afterMs).unref();
}
