import {type} from 'arktype';
import {type Infer, lazy} from '../schema.js';
import {AssistantBlock, InputBlock} from './blocks.js';
import {Code, Id, maxBlocks, Note, Timestamp, ToolName} from './values.js';

export * from './blocks.js';
export * from './presentation.js';
export * from './values.js';

export const ToolFailure = lazy(() => type({code: Code(), message: Note()}));
export type ToolFailure = Infer<typeof ToolFailure>;

export const Cost = lazy(() =>
  type({
    amount: type(/^(?=(\.?\d){1,36}$)(0|[1-9]\d*)(\.\d{0,17}[1-9])?$/)
      .describe('a decimal string with no leading or trailing zeros')
      .as<string>(),
    currency: type(/^[A-Z]{3}$/).as<string>(),
    unit: "'major_currency'",
  }),
);
export type Cost = Infer<typeof Cost>;

export const DecisionType = lazy(() => type("'allow_once' | 'allow_session' | 'deny'"));
export type DecisionType = Infer<typeof DecisionType>;

export const Decision = lazy(() => type({'+': 'delete', type: DecisionType()}));
export type Decision = Infer<typeof Decision>;

const InputContent = lazy(() => InputBlock().array().atLeastLength(1).atMostLength(maxBlocks));

export const UserMessage = lazy(() =>
  type({'+': 'delete', type: "'user'", id: Id(), timestamp: Timestamp(), content: InputContent()}),
);
export type UserMessage = Infer<typeof UserMessage>;

export const AssistantMessage = lazy(() =>
  type({
    type: "'assistant'",
    id: Id(),
    timestamp: Timestamp(),
    content: AssistantBlock().array().atLeastLength(1).atMostLength(maxBlocks),
    stopReason: Code(),
  }),
);
export type AssistantMessage = Infer<typeof AssistantMessage>;

/** What a tool's finish record and its result message both say. */
export const ToolOutcome = lazy(() =>
  type({toolCallId: Id(), isError: 'boolean', content: InputContent(), 'error?': ToolFailure()}),
);

export const errorMatchesFlag = (outcome: {isError: boolean; error?: ToolFailure}): boolean =>
  outcome.isError === (outcome.error !== undefined);

export const ToolResultMessage = lazy(() =>
  ToolOutcome()
    .merge({type: "'tool_result'", id: Id(), timestamp: Timestamp(), toolName: ToolName()})
    .narrow((message, context) => errorMatchesFlag(message) || context.mustBe('given an error exactly when isError')),
);
export type ToolResultMessage = Infer<typeof ToolResultMessage>;

export const Message = lazy(() => type.or(UserMessage(), AssistantMessage(), ToolResultMessage()));
export type Message = UserMessage | AssistantMessage | ToolResultMessage;
