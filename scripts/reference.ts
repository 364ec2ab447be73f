// Rewrites the generated part of protocol.md.
import {readFileSync, writeFileSync} from 'node:fs';
import {withReference} from './reference/page.js';

writeFileSync('protocol.md', withReference(readFileSync('protocol.md', 'utf8')));
