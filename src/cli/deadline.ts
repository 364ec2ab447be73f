/** Waits for `work`; at the interruption, or after the time if one is given, resolves to the cause instead. */
export function untilStopped<T>(
  work: Promise<T>,
  interrupted: AbortSignal,
  seconds?: number,
): Promise<T | 'interrupted' | 'timeout'> {
  return new Promise((resolve, reject) => {
    if (interrupted.aborted) resolve('interrupted');
    interrupted.addEventListener('abort', () => resolve('interrupted'));
    if (seconds) setTimeout(resolve, seconds * 1000, 'timeout').unref();
    work.then(resolve, reject);
  });
}
