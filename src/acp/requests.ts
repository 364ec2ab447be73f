// What we read of an editor's requests. ACP lets any object carry more, so unknown fields pass.
import {type} from 'arktype';
import {type Infer, lazy} from '../contract/schema.js';

const NamedValues = lazy(() => type({'+': 'delete', name: 'string', value: 'string'}).array());

const Servers = lazy(() =>
  type({
    '+': 'delete',
    name: 'string',
    'type?': "'stdio' | 'http' | 'sse'",
    'command?': 'string',
    'args?': 'string[]',
    'env?': NamedValues(),
    'url?': 'string',
    'headers?': NamedValues(),
  }).array(),
);

const PromptBlock = lazy(() =>
  type.or(
    {type: "'text'", text: 'string'},
    {type: "'image'", mimeType: 'string', data: 'string'},
    {type: "'resource_link'", uri: 'string'},
    {type: "'resource'", resource: {uri: 'string', 'mimeType?': 'string | null', 'text?': 'string', 'blob?': 'string'}},
  ),
);
export type PromptBlock = Infer<typeof PromptBlock>;

export const Initialize = lazy(() => type({'clientInfo?': type({name: 'string'}).or('null')}));
export const NewSession = lazy(() => type({cwd: 'string', 'mcpServers?': Servers()}));
export const InSession = lazy(() => type({sessionId: 'string'}));
export const OpenSession = lazy(() => type({sessionId: 'string', 'mcpServers?': Servers()}));
export const ListSessions = lazy(() => type({'cwd?': 'string | null', 'cursor?': 'string | null'}));
export const Prompt = lazy(() => type({sessionId: 'string', prompt: PromptBlock().array()}));
export const SetOption = lazy(() => type({sessionId: 'string', configId: 'string', value: 'string'}));
