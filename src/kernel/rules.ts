import {attemptRules} from './attempt.js';
import {attentionRules} from './attention.js';
import {commandRules} from './command.js';
import {dispatchNodeRules} from './dispatch-node.js';
import {engineSessionRules} from './engine-session.js';
import {gateRules} from './gate.js';
import {kernelRules} from './genesis.js';
import {grantRules} from './grant.js';
import {leaseRules} from './lease.js';
import {messageRules} from './message.js';
import {receiptRules} from './receipt.js';
import {recordRules} from './records.js';
import type {Body, BodyType, Rule, Rules} from './rule.js';
import {taskRules} from './task.js';
import {worktreeRules} from './worktree.js';

const all: Rules<BodyType> = {
  ...kernelRules,
  ...taskRules,
  ...attemptRules,
  ...engineSessionRules,
  ...messageRules,
  ...commandRules,
  ...leaseRules,
  ...gateRules,
  ...grantRules,
  ...attentionRules,
  ...receiptRules,
  ...worktreeRules,
  ...dispatchNodeRules,
  ...recordRules,
};

/** Each rule is to be given only a body of its own type, and the row of that body's aggregate. */
export const rules: Record<BodyType, Rule<Body, unknown>> = all;
