// The extension's logic, which knows nothing of the editor.
import type {Client, DecisionType, PendingApproval} from 'roundhouse';

export interface Ui {
  write(text: string): void;
  ask(approval: PendingApproval): Promise<DecisionType>;
}

/** Carries on the folder's newest session, so a reload of the window loses neither its text nor its open approval. */
export async function openChat(client: Client, cwd: string, ui: Ui): Promise<(text: string) => Promise<unknown>> {
  const {sessions} = await client.call('agent/sessions', {cwd, limit: 1});
  const {sessionId} = sessions[0] ?? (await client.call('agent/create_session', {cwd}));
  const report = (error: Error): void => ui.write(`\n[${error.message}]\n`);

  async function answer(): Promise<void> {
    const {pendingApproval: approval} = await client.call('agent/state', {sessionId});
    if (!approval) return;
    const decision = await ui.ask(approval);
    await client.call('agent/resolve_approval', {sessionId, approvalId: approval.approvalId, decision});
  }

  const events = client.events({sessionId});
  const {state, partial} = await client.call('agent/subscribe', {sessionId});
  ui.write(partial?.text ?? '');
  if (state.pendingApproval) answer().catch(report);

  async function follow(): Promise<void> {
    for await (const {type, payload} of events) {
      if (type === 'message_delta' && payload.delta.type === 'text_delta') ui.write(payload.delta.text);
      else if (type === 'approval_requested') answer().catch(report);
      else if (type === 'run_finished') ui.write(`\n[${payload.error?.message ?? payload.status}]\n`);
    }
  }
  follow().catch(report);

  // A follow-up starts a run if the session is idle, and waits its turn if it is not.
  return text => client.call('agent/follow_up', {sessionId, text});
}
