declare module "shout" {
  export function shout(text: string): string;
}

declare module "openclaw/plugin-sdk/core" {
  export function definePluginEntry<T>(entry: T): T;
  export function delegateCompactionToRuntime(params: unknown): Promise<unknown>;
}
