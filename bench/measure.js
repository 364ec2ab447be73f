// Timing, and the table of results.

export const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)];
export const median = values => quantile(values, 0.5);

/** In ms. */
export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The median of each contender's figures. They take turns, so that a slow spell of the machine falls on all alike. */
export async function compare(rounds, contenders) {
  const figures = Object.fromEntries(Object.keys(contenders).map(name => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, measure] of Object.entries(contenders)) figures[name].push(await measure());
  }
  return Object.fromEntries(Object.entries(figures).map(([name, values]) => [name, median(values)]));
}

/** Like `compare`, for the time that each takes. */
export const race = (rounds, contenders) =>
  compare(rounds, Object.fromEntries(Object.entries(contenders).map(([name, work]) => [name, () => timed(work)])));

const digits = value => value.toLocaleString('en-US', {maximumSignificantDigits: value < 1000 ? 3 : 4});

export function heading(title) {
  console.log(`\n### ${title}\n\n| Work | Roundhouse | Baseline | Ratio | Target |\n|-|-|-|-|-|`);
}

/** `target` is `{least}` or `{most}`, if there is one. */
export function report(work, ours, unit, baseline, theirs, {least, most} = {}) {
  const ratio = ours / theirs;
  const target = least ? `at least ${least}` : most ? `at most ${most}` : '';
  const missed = ratio < least || ratio > most ? ' (missed)' : '';
  const cells = [
    work,
    `${digits(ours)} ${unit}`,
    `${baseline}: ${digits(theirs)} ${unit}`,
    ratio.toFixed(ratio < 0.01 ? 3 : 2),
    target + missed,
  ];
  console.log(`| ${cells.join(' | ')} |`);
}
