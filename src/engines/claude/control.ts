// Claude Code's control requests, which go both ways beside its messages.
import type {Channel} from '../channel.js';
import {sortFailure} from '../failures.js';
import {type Fields, fields, text} from '../read.js';

export interface ControlHandlers {
  message(message: Fields): void;
  /** The answer, or undefined for a request that is not offered. */
  request(request: Fields): Promise<object | undefined>;
}

export class Control {
  constructor(
    private readonly channel: Channel,
    private readonly handlers: ControlHandlers,
  ) {
    channel.receive = message => {
      const response = fields(message.response);
      if (message.type === 'control_response') channel.settle(response.request_id, response);
      else if (message.type === 'control_request') void this.#answer(message);
      else handlers.message(message);
    };
  }

  async request(subtype: string, params: object = {}): Promise<Fields> {
    const reply = await this.channel.request(id => ({
      type: 'control_request',
      request_id: String(id),
      request: {subtype, ...params},
    }));
    if (reply.subtype === 'success') return fields(reply.response);
    throw sortFailure({message: text(reply.error) ?? `Claude Code refused ${subtype}.`});
  }

  async #answer({request_id, request}: Fields): Promise<void> {
    const response = await this.handlers.request(fields(request));
    const outcome = response
      ? {subtype: 'success', response}
      : {subtype: 'error', error: 'Roundhouse does not offer this.'};
    this.channel.send({type: 'control_response', response: {request_id: text(request_id), ...outcome}});
  }
}
