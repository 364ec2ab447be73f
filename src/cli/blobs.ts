import type {Client} from '../client/index.js';

const pageBytes = 1 << 20;

export async function readBlob(client: Client, address: string): Promise<Buffer> {
  const pages: Buffer[] = [];
  do {
    const range = {offset: String(pages.length * pageBytes), length: String(pageBytes)};
    const {data_base64} = await client.call('kernel/blob_read', {address, ...range});
    pages.push(Buffer.from(data_base64, 'base64'));
  } while (pages.at(-1)?.length === pageBytes);
  return Buffer.concat(pages);
}
