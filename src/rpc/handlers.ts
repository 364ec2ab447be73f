import type {Methods} from '../contract/methods.js';
import {daemonHandlers} from './daemon.js';
import {findHandlers} from './find.js';
import type {Context, Handlers} from './handler.js';
import {kernelHandlers} from './kernel.js';

export function createHandlers(context: Context): Handlers<Methods> {
  return {
    ...daemonHandlers(context),
    ...kernelHandlers(context),
    ...findHandlers(context),
  };
}
