import {existsSync, readFileSync} from 'node:fs';
import test from 'ava';
import {envelopeOf, operator, startKernel} from './kernel.js';

const file = new URL('../../../shared/contract/kernel-cases.json', import.meta.url);
const cases: any[] = existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : [];

/** `actual`, less the fields that `expected` does not speak of. Arrays keep their length. */
function narrowed(actual: any, expected: any): unknown {
  if (Array.isArray(actual)) return actual.map((item, index) => narrowed(item, expected?.[index]));
  if (typeof actual !== 'object' || typeof expected !== 'object' || !actual || !expected) return actual;
  return Object.fromEntries(Object.keys(expected).map(field => [field, narrowed(actual[field], expected[field])]));
}

if (cases.length === 0) test.skip('the contract cases pass (../shared/contract/kernel-cases.json is absent)', () => {});

for (const {name, sealed, steps} of cases) {
  test.serial(name, async t => {
    const kernel = startKernel(t, {flags: sealed ? ['--sealed'] : []});
    let mark: string | undefined;
    for (const [index, step] of steps.entries()) {
      const matches = (actual: unknown, expected: unknown) =>
        t.deepEqual(narrowed(actual, expected), expected, `step ${index + 1}`);
      if (step.submit) {
        const {key, actor = operator, project_id = 'default', envelope} = step;
        const fields = {actor, project_id, ...(key && {idempotency_key: key}), ...envelope};
        const {result, error} = await kernel.daemon.request('kernel/submit', envelopeOf(step.submit, fields));
        matches({ok: result, error: error?.data}, {ok: step.ok, error: step.error});
      } else if (step.get) {
        const row = await kernel.get(step.get.kind, step.get.id);
        matches(row, step.row);
        for (const field of step.absent ?? []) t.false(field in row, field);
      } else if (step.list) matches(await kernel.list(step.list.kind), step.rows);
      else if (step.watermark === 'mark') mark = await kernel.watermark();
      else matches(await kernel.watermark(), mark);
    }
  });
}
