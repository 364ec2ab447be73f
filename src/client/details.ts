import type {Metadata} from '../contract/agent/content.js';
import type {ToolDetails} from '../contract/agent/state.js';

/** The kind, title, locations and diffs that an event or a record of a tool call carries. */
export const toolDetails = ({metadata}: {metadata?: Metadata}): Partial<ToolDetails> =>
  metadata?.['dev.roundhouse'] ?? {};
