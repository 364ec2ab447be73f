import {attach, type DecisionType, type PendingApproval} from 'roundhouse';
import {commands, type ExtensionContext, window, workspace} from 'vscode';
import {openChat} from './chat.js';

async function ask({command, title, toolName, locations}: PendingApproval): Promise<DecisionType> {
  const options = {modal: true, detail: locations.join('\n')};
  const choice = await window.showWarningMessage(command ?? title ?? toolName, options, 'Allow');
  return choice ? 'allow_once' : 'deny';
}

export async function activate({subscriptions}: ExtensionContext): Promise<void> {
  const cwd = workspace.workspaceFolders?.[0]?.uri.fsPath;
  if (!cwd) throw new Error('Open a folder first.');
  const client = attach({cwd});
  const output = window.createOutputChannel('Roundhouse');
  subscriptions.push(output, {dispose: () => client.close()});
  const send = await openChat(client, cwd, {write: text => output.append(text), ask});

  subscriptions.push(
    commands.registerCommand('roundhouse.prompt', async () => {
      const text = await window.showInputBox({prompt: 'What should the agent do?'});
      if (!text) return;
      output.show();
      await send(text);
    }),
  );
}
