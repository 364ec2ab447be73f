import {exitCodes} from './exit.js';
import {badge, settingsLine} from './format.js';
import type {Invocation} from './invoke.js';
import {coloursFor, print, printJson, table} from './output.js';
import {oneLine} from './text.js';

export async function engines({json, open}: Invocation): Promise<number> {
  const list = await (await open()).call('engine/list');
  if (json) {
    await printJson(list);
    return exitCodes.done;
  }
  const colours = coloursFor(process.stdout);
  const named = (id: string): string => (id === list.defaultProfile ? `${id} (default)` : id);
  const engineRows = list.engines.map(({id, protocol, available, version, install, missing}) => [
    named(id),
    protocol,
    badge(colours, available ? 'installed' : 'missing'),
    oneLine(version ?? install ?? missing ?? '', 1000),
  ]);
  await print(table([['ENGINE', 'PROTOCOL', 'STATE', 'DETAIL'].map(colours.dim), ...engineRows]));

  const profileRows = list.profiles
    .map(({id, engine, ...rest}) => {
      const settings = settingsLine(rest);
      return id === engine && !settings ? undefined : [named(id), engine, settings];
    })
    .filter(row => row !== undefined);
  if (profileRows.length > 0)
    await print(`\n${table([['PROFILE', 'ENGINE', 'SETTINGS'].map(colours.dim), ...profileRows])}`);
  return exitCodes.done;
}
