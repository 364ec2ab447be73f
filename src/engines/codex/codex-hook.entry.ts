// Codex runs this before a tool, with the call on stdin. Exit code 2 blocks the call, and stderr tells the model why.
import {connect} from 'node:net';
import {text} from 'node:stream/consumers';

const socket = connect(process.argv[2] ?? '');
process.stdin.pipe(socket);
const verdict = await text(socket).catch(() => '');
if (verdict !== 'allow') {
  process.stderr.write(verdict || 'Roundhouse could not be asked about this call.');
  process.exitCode = 2;
}
