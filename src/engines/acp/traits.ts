import type {EngineSpec, Traits} from '../engine.js';
import {isShell, programOf} from '../specs.js';
import {serverPassword} from './opencode/password.js';

const basics = ['create_session', 'prompt', 'abort', 'resolve_approval'];

export function acpTraits(spec: EngineSpec): Traits {
  if (isShell(spec)) {
    const refuses: Traits['refuses'] = ['model', 'reasoningEffort', 'instructions', 'mcpServers'];
    return {native: basics, refuses, remembers: false, reportsCost: false};
  }
  const modelled = {refuses: [], remembers: true};
  switch (programOf(spec)) {
    case 'opencode': {
      const native = [...basics, 'steer', 'set_model', 'set_reasoning_effort', 'compact_session', 'fork_session'];
      return {...modelled, native, reportsCost: true, secrets: serverPassword};
    }
    case 'gemini':
      return {...modelled, native: [...basics, 'set_model'], reportsCost: false};
    default:
      return {...modelled, native: basics};
  }
}
