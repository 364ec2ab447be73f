import {type} from 'arktype';
import {form} from '../form.js';
import type {MethodTable} from '../method.js';
import {U32, U64} from '../numbers.js';
import {lazy} from '../schema.js';
import {EventEnvelope} from './envelope.js';
import {Where} from './filters.js';
import {type AnyRecord, projectionKinds, projections} from './projections.js';

export const defaultPageLength = 256;
export const maxPageLength = 65_536;

const Nothing = form(() => type({}));

const Kind = lazy(() => type.enumerated(...projectionKinds));

const ProjectionRecord = lazy(() =>
  type
    .raw({
      projection_type: Kind(),
      ...Object.fromEntries(projectionKinds.map(kind => [`${kind}?`, projections[kind]()])),
    })
    .as<AnyRecord>(),
);

export const readMethods = {
  'kernel/health': {
    kind: 'read',
    summary: 'Says whether the store is sealed. `ready` is true either way.',
    params: Nothing,
    result: lazy(() => type({type: "'health'", ready: 'boolean', sealed: 'boolean'})),
  },
  'kernel/status': {
    kind: 'read',
    summary:
      "The log's newest sequence and its hash. Keep `head_hash` elsewhere to give to `roundhouse verify --head`.",
    params: Nothing,
    result: lazy(() =>
      type({
        type: "'status'",
        sealed: 'boolean',
        watermark: U64(),
        head_hash: 'string',
        contract_version: U32(),
        public_revision: 'string',
      }),
    ),
  },
  'kernel/watermark': {
    kind: 'read',
    summary: 'The sequence of the newest event.',
    params: Nothing,
    result: lazy(() => type({type: "'watermark'", watermark: U64()})),
  },
  'kernel/verify_sealed': {
    kind: 'read',
    summary: 'Shows whether anything has been written since genesis: a sealed store holds one event.',
    params: Nothing,
    result: lazy(() =>
      type({
        type: "'sealed_verification'",
        sealed: 'boolean',
        genesis_event_id: 'string',
        genesis_watermark: U64(),
        event_count: U64(),
      }),
    ),
  },
  'kernel/get_projection': {
    kind: 'read',
    summary: 'One row, of any project. The record holds it under the name of its projection.',
    params: form(() => type({projection: Kind(), id: 'string'})),
    result: lazy(() => type({type: "'projection'", record: ProjectionRecord()})),
  },
  'kernel/list_projection': {
    kind: 'read',
    summary:
      'Rows that match all of `where`, by id in byte order: 256 a page by default, at most 65,536 or 2 MiB. A full page has `next_cursor`, so the last may be empty.',
    params: form(() => type({projection: Kind(), 'where?': Where(), 'cursor?': 'string', 'limit?': U32()})),
    result: lazy(() =>
      type({type: "'projection_page'", records: ProjectionRecord().array(), 'next_cursor?': 'string'}),
    ),
  },
  'kernel/read_events': {
    kind: 'read',
    summary:
      "Events after `cursor`, or from the start: at most `limit`, 65,536 or 2 MiB. The result's `cursor` is the last one sent, and is absent when there are none.",
    params: form(() => type({'cursor?': U64(), limit: U32(), 'aggregate_type?': 'string', 'aggregate_id?': 'string'})),
    result: lazy(() => type({type: "'events'", events: EventEnvelope().array(), 'cursor?': U64(), watermark: U64()})),
  },
} satisfies MethodTable;
