// Gates and set-up commands, and what an engine is told of the gates that failed.
import type {GateSpec} from '../../contract/work.js';
import type {Environment} from '../../engines/engine.js';
import type {Ledger} from '../../ledger/ledger.js';
import type {GateResult} from '../../session/job/rows.js';
import {removed} from '../../session/views/content.js';
import type {Masker} from '../secrets.js';

const defaultTimeoutMs = 30 * 60 * 1000;
/** For all of a round's logs together. */
const maxFeedbackLength = 64 * 1024;

interface Place {
  cwd: string;
  env: Environment;
  masker: Masker;
  signal: AbortSignal;
}

/** Rejects if it was aborted: that is no verdict. */
export async function runCheck(
  {command, timeoutMs = defaultTimeoutMs}: GateSpec,
  {masker, ...place}: Place,
): Promise<{verdict: GateResult['verdict']; log: string}> {
  const {runShell} = await import('../../workspace/gate.js');
  const {exitCode, timedOut, output} = await runShell({command, timeoutMs, ...place});
  place.signal.throwIfAborted();
  const ending = timedOut
    ? `timed out after ${timeoutMs} ms`
    : exitCode === undefined
      ? 'killed'
      : `exit code ${exitCode}`;
  const log = masker.text(`$ ${command}\n${output}${output && !output.endsWith('\n') ? '\n' : ''}[${ending}]\n`);
  return {verdict: exitCode === 0 ? 'pass' : 'fail', log};
}

/** A compiler names its first error first, and a test runner sums up last, so both ends are kept. */
function excerpt(log: string, length: number): string {
  if (log.length <= length) return log;
  return `${log.slice(0, length / 4)}\n[…]\n${log.slice(-(length * 3) / 4)}`.toWellFormed();
}

export async function findingsPrompt(ledger: Ledger, findings: GateResult[]): Promise<string> {
  const sections = findings.map(async ({kind, logRef}) => {
    const log = excerpt((await ledger.text(logRef)) ?? removed, maxFeedbackLength / findings.length);
    return `<gate kind=${JSON.stringify(kind)}>\n${log}</gate>`;
  });
  const lead = 'These gates failed on your work. Fix what they report; they will be run again.';
  return [lead, ...(await Promise.all(sections))].join('\n\n');
}
