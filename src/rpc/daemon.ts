import {type daemonMethods, protocolVersion, version} from '../contract/daemon.js';
import {checkStorable} from '../contract/kernel/strict.js';
import {limits} from '../contract/limits.js';
import {methods, notifications} from '../contract/methods.js';
import type {Context, Handlers} from './handler.js';

export function daemonHandlers({caller, ledger, shared, stop, supervisor}: Context): Handlers<typeof daemonMethods> {
  return {
    initialize({actor, project_id, attended}) {
      checkStorable({actor, project_id});
      caller.actor = actor ?? caller.actor;
      caller.project = project_id ?? caller.project;
      if (attended === false) supervisor.unattend(caller);
      return {
        name: 'roundhouse',
        version,
        protocol_version: protocolVersion,
        pid: process.pid,
        store: ledger.folder,
        limits,
        capabilities: {methods: Object.keys(methods), notifications: Object.keys(notifications), shared},
      };
    },
    'daemon/stop'(_params, call) {
      call.afterReply(stop);
      return {};
    },
  };
}
