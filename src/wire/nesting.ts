export interface Pruned {
  /** The text, with `0` in place of each value that lies too deep. */
  text: string;
  /** The messages that had one, by their place in the batch. A single message has place 0. */
  tooDeep?: Set<number>;
}

const [quote, backslash, comma, openList, closeList, openObject, closeObject] = Buffer.from('"\\,[]{}');

function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let escapes = 0;
    while (text.charCodeAt(end - escapes - 1) === backslash) escapes++;
    if (escapes % 2 === 0) return end;
  }
  return text.length;
}

/**
 * Cuts out whatever nests deeper than `maxDepth` in a message or batch. Measuring after `JSON.parse` would let 16 MiB of
 * brackets take a gigabyte; refusing without parsing would lose the request's id.
 */
export function prune(text: string, maxDepth: number): Pruned {
  const isBatch = text.charCodeAt(0) === openList;
  let tooDeep: Set<number> | undefined;
  let kept = '';
  let keepFrom = 0;
  let place = 0;
  let depth = isBatch ? -1 : 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === quote) at = endOfString(text, at);
    else if (code === comma && depth === 0) place++;
    else if ((code === closeList || code === closeObject) && depth-- > maxDepth) keepFrom = at + 1;
    else if ((code === openList || code === openObject) && depth++ === maxDepth) {
      kept += `${text.slice(keepFrom, at)}0`;
      tooDeep ??= new Set();
      tooDeep.add(place);
    }
  }
  return {text: depth > maxDepth ? kept : kept + text.slice(keepFrom), tooDeep};
}
