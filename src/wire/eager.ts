import {RAL} from 'vscode-jsonrpc/node';

/**
 * vscode-jsonrpc spends a turn of the event loop on each message. This makes it dispatch each as it is given, for every
 * connection of the process. It is given no timer to keep, since it dispatches nothing while it has one.
 */
export function dispatchEagerly(): void {
  const runtime = RAL();
  const setImmediate = (callback: () => void): never => void callback() as never;
  RAL.install({...runtime, timer: {...runtime.timer, setImmediate}});
}
