import {version} from './daemon.js';
import {errorKinds} from './errors.js';
import {Components, type JsonSchema, spellOut} from './json-schema.js';
import {machines} from './kernel/machines.js';
import type {Method, Notification} from './method.js';
import {methods, notifications} from './methods.js';

function paramsOf({properties = {}, required = []}: JsonSchema): object[] {
  return Object.entries(properties).map(([name, schema]) => ({name, required: required.includes(name), schema}));
}

/** The whole protocol, for code generators. OpenRPC has no word for what a server sends unasked, hence the extensions. */
export function openRpc(): object {
  const components = new Components();
  return {
    openrpc: '1.3.2',
    info: {title: 'Roundhouse', version},
    methods: Object.entries<Method>(methods).map(([name, method]) => ({
      name,
      summary: method.summary,
      paramStructure: 'by-name',
      params: paramsOf(components.expand(spellOut(method.params))),
      result: {name: 'result', schema: components.refer(spellOut(method.result))},
      'x-kind': method.kind,
    })),
    'x-notifications': Object.entries<Notification>(notifications).map(([name, {summary, params}]) => ({
      name,
      summary,
      params: components.refer(spellOut(params)),
    })),
    'x-error-codes': errorKinds,
    'x-state-machines': machines,
    components: {schemas: components.schemas},
  };
}
