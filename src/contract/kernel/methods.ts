import {type Type, type} from 'arktype';
import type {MethodTable} from '../method.js';
import {U64} from '../numbers.js';
import {type Infer, lazy} from '../schema.js';
import {blobMethods} from './blob-methods.js';
import {type CommandFields, type CommandType, commands, commandTypes} from './commands.js';
import {type CommandEnvelope, EventEnvelope, RawEnvelope} from './envelope.js';
import {readMethods} from './read-methods.js';
import {subscriptionMethods} from './subscription-methods.js';

export const CommandApplied = lazy(() =>
  type({type: "'command_applied'", command_id: 'string', events: EventEnvelope().array(), watermark: U64()}),
);
export type CommandApplied = Infer<typeof CommandApplied>;

const EnvelopeFields = lazy(() => RawEnvelope().omit('payload').partial());

export interface ShortForm<Fields> {
  kind: 'command';
  summary: string;
  params: () => Type<Fields & {envelope?: Infer<typeof EnvelopeFields>}>;
  result: typeof CommandApplied;
  decodesItself: true;
}

/** A value for each command, under the name of its short form. */
export function perShortForm<Value>(make: (type: CommandType) => Value): Record<`kernel/${CommandType}`, Value> {
  const entries = commandTypes.map(name => [`kernel/${name}`, make(name)]);
  return Object.fromEntries(entries);
}

const shortForms = perShortForm((name): unknown => ({
  kind: 'command',
  summary: commands[name].summary,
  params: lazy(() => type.raw({'...': commands[name].fields(), '+': 'reject', 'envelope?': EnvelopeFields()})),
  result: CommandApplied,
  decodesItself: true,
})) as {[Name in CommandType as `kernel/${Name}`]: ShortForm<CommandFields<Name>>};

export const commandMethods = {
  'kernel/submit': {
    kind: 'command',
    summary:
      "Applies the command in a whole envelope, whose `payload` is a short form's params with its `type`. A retry under the same key returns the first event.",
    params: lazy(() => RawEnvelope().as<CommandEnvelope>()),
    result: CommandApplied,
    decodesItself: true,
  },
  ...shortForms,
} satisfies MethodTable;

export const kernelMethods = {...commandMethods, ...readMethods, ...subscriptionMethods, ...blobMethods};
