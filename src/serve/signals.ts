const pollMs = 250;

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return error instanceof Error && 'code' in error && error.code === 'EPERM';
  }
}

/** Resolves on a signal to stop, or on the death of the client's process. A repeated signal does not cut a stop short. */
export function askedToStop(clientPid?: number): Promise<void> {
  return new Promise(resolve => {
    for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, () => resolve());
    if (clientPid) setInterval(() => exists(clientPid) || resolve(), pollMs).unref();
  });
}
