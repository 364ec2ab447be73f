/** The limits of one connection. `initialize` reports them. */
export const limits = {
  /** The size of one message, or of one batch, without its framing. */
  max_message_bytes: 16 * 1024 * 1024,
  /** How deep the arrays and objects of one message may nest, counting the message itself. */
  max_depth: 128,
  /** The messages in one batch. */
  max_batch_length: 100_000,
  /** The size of the results in the reply to one batch, which is held in memory until it is whole. */
  max_batch_reply_bytes: 128 * 1024 * 1024,
} as const;
