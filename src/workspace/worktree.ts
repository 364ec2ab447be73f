export {commitWorktree} from './commit.js';
export {createWorktree, inspectRepository, type Repository} from './create.js';
export {removeWorktree, worktreeKeepReason} from './remove.js';
