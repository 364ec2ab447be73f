import {once} from 'node:events';
import type {CancellationSenderStrategy} from 'vscode-jsonrpc/node';
import {start} from '../client/index.js';
import {Channel} from '../wire/channel.js';
import {Agent} from './agent.js';

interface AcpOptions {
  profile?: string;
  store?: string;
  config?: string;
}

const cancellation: CancellationSenderStrategy = {
  sendCancellation: (editor, requestId) => editor.sendNotification('$/cancel_request', {requestId}),
  cleanup() {},
};

/** Serves ACP on stdio until the editor goes, and then aborts its runs. The exit code is 1 if the daemon went first. */
export async function serveAcp({profile, store, config}: AcpOptions): Promise<void> {
  const client = start({store, config, onStderr: text => process.stderr.write(text)});
  const channel = new Channel(process.stdin, process.stdout, {cancellation});
  new Agent(client, channel, profile);
  const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'].map(signal => once(process, signal));
  const editorLeft = Promise.race([channel.ended(), channel.outbox.broken, ...signals]);
  process.exitCode = await Promise.race([editorLeft.then(() => 0), client.closed.then(() => 1)]);
  await client.stop();
  await channel.answered();
  await channel.outbox.backlog(0);
  process.stdin.destroy();
}
