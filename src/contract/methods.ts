import {agentMethods, agentNotifications} from './agent/methods.js';
import {daemonMethods} from './daemon.js';
import {findMethods} from './find.js';
import {kernelMethods} from './kernel/methods.js';
import {kernelNotifications} from './kernel/subscription-methods.js';
import type {DecodedOf, MethodTable, NotificationTable, ParamsOf, PayloadOf, ResultOf} from './method.js';
import {workMethods} from './work.js';

export const methods = {
  ...daemonMethods,
  ...kernelMethods,
  ...agentMethods,
  ...workMethods,
  ...findMethods,
} satisfies MethodTable;

export const notifications = {
  ...kernelNotifications,
  ...agentNotifications,
} satisfies NotificationTable;

export type Methods = typeof methods;
export type MethodName = keyof Methods;
export type Params<M extends MethodName> = ParamsOf<Methods[M]>;
export type Decoded<M extends MethodName> = DecodedOf<Methods[M]>;
export type Result<M extends MethodName> = ResultOf<Methods[M]>;

export type Notifications = typeof notifications;
export type NotificationName = keyof Notifications;
export type NotificationParams<N extends NotificationName> = PayloadOf<Notifications[N]>;
