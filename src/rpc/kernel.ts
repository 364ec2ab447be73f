import type {kernelMethods} from '../contract/kernel/methods.js';
import type {Context, Handlers} from './handler.js';
import {blobHandlers} from './kernel-blobs.js';
import {commandHandlers} from './kernel-commands.js';
import {readHandlers} from './kernel-reads.js';
import {subscriptionHandlers} from './kernel-subscriptions.js';

export function kernelHandlers(context: Context): Handlers<typeof kernelMethods> {
  return {
    ...commandHandlers(context),
    ...readHandlers(context),
    ...subscriptionHandlers(context),
    ...blobHandlers(context),
  };
}
