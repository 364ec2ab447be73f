import test from 'ava';
import {edges, nextStates} from './certifier.js';
import {type Kernel, startKernel, watcher} from './kernel.js';

const create: Record<string, (kernel: Kernel, id: string) => Promise<unknown>> = {
  task: (kernel, task_id) => kernel.apply('create_task', {task_id}),
  attempt: (kernel, id) => kernel.attempt(id),
  message: (kernel, message_id) => kernel.apply('send_message', {message_id}),
};

/** A way to each state from the first. */
function routes(kind: string): Map<string, string[]> {
  const found = new Map([[Object.keys(edges[kind])[0], [] as string[]]]);
  for (const [state, route] of found) {
    for (const next of nextStates(kind, state)) if (!found.has(next)) found.set(next, [...route, next]);
  }
  return found;
}

for (const kind of Object.keys(create)) {
  test.serial(`of all pairs of ${kind} states, exactly the edges can be taken`, async t => {
    const kernel = startKernel(t);
    const all = routes(kind);
    const pairs = [...all].flatMap(([from, route]) => [...all.keys()].map(to => ({from, route, to})));

    await Promise.all(
      pairs.map(async ({from, route, to}) => {
        const id = `${from} to ${to}`;
        await create[kind](kernel, id);
        await kernel.move(kind, id, route);
        const receipt_id = [from, to].sort().join() === 'blocked,running' ? id : undefined;
        const body = {[`${kind}_id`]: id, to, expected_version: route.length + 1, receipt_id};
        const isEdge = nextStates(kind, from).includes(to);

        t.is(await kernel.outcome(`transition_${kind}`, body, watcher), isEdge ? 'applied' : 'illegal_edge', id);
        t.is((await kernel.get(kind, id)).state, isEdge ? to : from);
      }),
    );
  });
}
