// Finds the `creel` binary that came with the plugin.

import { chmodSync, existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

/** A tarball holds the binary itself. From a registry, it comes in a package for this platform. */
export function findBinary(pluginFolder = join(import.meta.dirname, "..")): string {
  const packed = join(pluginFolder, "bin", "creel");
  const binary = existsSync(packed) ? packed : inPlatformPackage(pluginFolder);
  try {
    chmodSync(binary, 0o755);
  } catch {
    // Some ways of installing lose the executable bit. If it cannot be set, spawning says why.
  }
  return binary;
}

function inPlatformPackage(pluginFolder: string): string {
  const name = `openclaw-creel-${process.platform}-${process.arch}`;
  try {
    return createRequire(join(pluginFolder, "package.json")).resolve(`${name}/bin/creel`);
  } catch (cause) {
    throw new Error(
      `the package ${name} is not installed. creel has binaries for Linux with glibc and for ` +
        "macOS, on x64 and arm64, and npm must not omit optional dependencies.",
      { cause },
    );
  }
}
