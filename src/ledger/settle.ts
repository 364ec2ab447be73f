import type {Batch} from './batch.js';
import {lacksContent} from './facts.js';
import {type Publisher, type SizedFact, shielded} from './publisher.js';

export function answer({job, threw, result}: Batch['outcomes'][number]): void {
  if (threw) job.reject(result);
  else job.resolve(result);
}

function publishInOrder(publisher: Publisher, {draft, outcomes}: Batch, isFilled = true): void {
  let next = 0;
  let facts: SizedFact[] = [];
  const flush = () => {
    if (facts.length === 0) return;
    if (isFilled) publisher.publish(facts, true);
    // One gap for the whole batch would put its facts ahead of the live events among them.
    else publisher.skipTo(publisher.head + facts.length);
    facts = [];
  };
  for (const outcome of outcomes) {
    for (; next < outcome.outputsEnd; next++) {
      const output = draft.outputs[next];
      if (typeof output === 'function') {
        flush();
        shielded(output);
      } else if (output) facts.push(output);
    }
    flush();
    answer(outcome);
  }
}

async function readThenPublish(publisher: Publisher, batch: Batch): Promise<void> {
  const {base, outputs} = batch.draft;
  if (publisher.head < base) await publisher.catchUp(base);
  const facts = outputs.flatMap(output => (typeof output === 'function' ? [] : [output.fact]));
  publishInOrder(publisher, batch, await publisher.fill(facts));
}

/** Publishes other daemons' commits, then each step's facts and effects in their order, and answers the step. */
export function settle(publisher: Publisher, batch: Batch): Promise<void> | undefined {
  const {base, outputs} = batch.draft;
  if (publisher.head < base || outputs.some(output => typeof output !== 'function' && lacksContent(output.fact))) {
    return readThenPublish(publisher, batch);
  }
  publishInOrder(publisher, batch);
  return undefined;
}
