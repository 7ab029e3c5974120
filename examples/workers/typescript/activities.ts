export async function compose(name: string): Promise<string> {
  return `${process.env.GREETING ?? 'Hello'}, ${name}`;
}
