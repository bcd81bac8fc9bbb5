// The types of the contract and of WASI are written to `generated/` by `npm run check`.

/** The plugin, as the function around a CommonJS module. */
declare module "plugin-code" {
  export default function evaluate(...scope: unknown[]): void;
}

/** What the build says of the plugin: a `Packed`. */
declare module "plugin-facts" {
  const packed: unknown;
  export default packed;
}

declare module "events/events.js" {
  export { default } from "node:events";
}

declare module "unorm";
