/** What the adapter and our extension inside pi call the things that pass between them. */
export const names = {
  approval: 'roundhouse-approval',
  anchor: 'roundhouse-anchor',
  configure: 'roundhouse-configure',
  fork: 'roundhouse-fork',
} as const;

/** The argument of the `configure` command. */
export interface ExtensionSettings {
  instructions?: string;
  servers?: Record<string, object>;
}
