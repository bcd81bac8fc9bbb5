#!/usr/bin/env node
// The `creel` that npm puts on the PATH. It replaces itself with the binary.

import { findBinary } from "./binary.ts";

try {
  const binary = findBinary();
  if (!process.execve) throw new Error("this needs Node 24, on Linux or macOS");
  process.execve(binary, ["creel", ...process.argv.slice(2)], process.env);
} catch (error) {
  console.error(`creel: ${(error as Error).message}`);
  process.exitCode = 2;
}
