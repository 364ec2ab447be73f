import {randomBytes} from 'node:crypto';

/**
 * What closes opencode's HTTP port to others. It is one for the daemon's life, so that the supervisor can know it and
 * mask it: the commands that opencode runs can print it.
 */
export const serverPassword = {OPENCODE_SERVER_PASSWORD: randomBytes(24).toString('hex')};
