/**
 * The world of a wrapped plugin: creel's, with WASI's files for the operator's folder.
 *
 * Run as `node world.ts WIT FOLDER`, it writes the world for the type checker.
 */

import * as fs from "node:fs";
import { findPackageJSON } from "node:module";
import { dirname, join } from "node:path";

const WORLD = `package creel:wrapped;

world wrapped {
    include creel:engine/context-engine@0.1.1;
    import wasi:filesystem/preopens@0.2.12;
}
`;

/** `contract` is creel's `wit` folder. */
export function writeWorld(contract: string, folder: string): void {
  const jco = dirname(findPackageJSON("@bytecodealliance/jco", import.meta.url) ?? "");
  fs.cpSync(contract, join(folder, "deps/creel"), { recursive: true });
  for (const name of ["wasi-clocks", "wasi-filesystem", "wasi-io"]) {
    const wit = join(jco, "lib/wit/builtin/0.2.12", name, "package.wit");
    fs.copyFileSync(wit, join(folder, "deps", `${name}.wit`));
  }
  fs.writeFileSync(join(folder, "wrapped.wit"), WORLD);
}

if (import.meta.main) writeWorld(...(process.argv.slice(2) as [string, string]));
