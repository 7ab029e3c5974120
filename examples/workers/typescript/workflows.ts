import { proxyActivities } from '@temporalio/workflow';
import type * as activities from './activities';

const { compose } = proxyActivities<typeof activities>({ startToCloseTimeout: '20s' });

export async function Greet(name: string): Promise<string> {
  return await compose(name);
}
