import {RAL} from 'vscode-jsonrpc/node';

/**
 * vscode-jsonrpc spends a turn of the event loop on each message. This makes it dispatch all that it has at once, for
 * every connection of the process.
 */
export function dispatchEagerly(): void {
  const runtime = RAL();
  const setImmediate: RAL['timer']['setImmediate'] = (callback, ...args) => {
    queueMicrotask(() => callback(...args));
    return {dispose() {}};
  };
  RAL.install({...runtime, timer: {...runtime.timer, setImmediate}});
}
