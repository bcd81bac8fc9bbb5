/** Bundles a plugin, and the bridge, for QuickJS. esbuild reads code and never runs it. */

import * as fs from "node:fs";
import { isBuiltin, SourceMap } from "node:module";
import { basename, join, relative, sep } from "node:path";
import { build, type BuildOptions, type Plugin } from "esbuild";
import type { Source } from "./source.ts";

export interface Bundle {
  /** The lines of a CommonJS module. What it still requires is for the bridge to give. */
  lines: string[];
  /** The plugin's own file and line, for each of those. */
  places: string[];
}

/** Where the plugin finds itself, inside the sandbox. */
export const FOLDER = "/plugin";

const BRIDGE = join(import.meta.dirname, "../bridge");

const COMMON = {
  bundle: true,
  write: false,
  logLevel: "silent",
  legalComments: "none",
  target: "es2023",
  // A synchronous export cannot wait for QuickJS's own promises, so the bridge brings its own
  // Promise and event loop, and `await` becomes a generator that uses them.
  supported: {
    "async-await": false,
    "async-generator": false,
    "for-await": false,
    "dynamic-import": false,
  },
} satisfies BuildOptions;

/** unenv's modules import each other by Node's names. */
const UNENV: Plugin = {
  name: "unenv",
  setup(esbuild) {
    esbuild.onResolve({ filter: /^node:/ }, ({ path, kind }) =>
      esbuild.resolve(path.replace("node:", "unenv/node/"), { kind, resolveDir: BRIDGE }),
    );
  },
};

export async function bundlePlugin(source: Source, scratch: string): Promise<Bundle> {
  const entry = join(FOLDER, relative(source.root, source.entry));
  const { outputFiles } = await build({
    ...COMMON,
    absWorkingDir: source.root,
    entryPoints: [source.entry],
    outfile: "bundle.js",
    format: "cjs",
    platform: "neutral",
    mainFields: ["module", "main"],
    sourcemap: "external",
    sourcesContent: false,
    define: {
      "import.meta.url": JSON.stringify(`file://${entry}`),
      "import.meta.filename": "__filename",
      "import.meta.dirname": "__dirname",
      __filename: JSON.stringify(entry),
    },
    plugins: [confined(scratch)],
  });
  const [map, code] = outputFiles.map((file) => file.text) as [string, string];
  const origins = new SourceMap(JSON.parse(map));
  const lines = code.split("\n");
  const places = lines.map((line, index) => {
    const found = origins.findEntry(index, line.length);
    if (!("originalSource" in found) || found.generatedLine !== index) return "";
    return `${found.originalSource.replace(/^\.\.\//, "")}:${found.originalLine + 1}`;
  });
  return { lines, places };
}

/** Leaves to the bridge what is not in the scratch folder, and reads nothing outside it. */
function confined(scratch: string): Plugin {
  const inner = Symbol("inner");
  return {
    name: "confined",
    setup(esbuild) {
      esbuild.onResolve({ filter: /^[^./]|\.(node|wasm)$/ }, async (request) => {
        const { path, kind, resolveDir, importer, pluginData } = request;
        if (pluginData === inner) return undefined;
        const external = { path, external: true };
        if (isBuiltin(path) || /^openclaw($|\/)|\.(node|wasm)$/.test(path)) return external;
        const found = await esbuild.resolve(path, {
          kind,
          resolveDir,
          importer,
          pluginData: inner,
        });
        return found.path.startsWith(scratch + sep) ? undefined : external;
      });
      esbuild.onLoad({ filter: /./, namespace: "file" }, ({ path }) => {
        if (fs.realpathSync(path).startsWith(scratch + sep)) return undefined;
        return { errors: [{ text: `it imports ${path}, which is outside the plugin` }] };
      });
    },
  };
}

/** The small text files that the code names, such as prompts, by their paths in the sandbox. */
export function assets({ root }: Source, code: string): Record<string, string> {
  const wanted = fs.readdirSync(root, { recursive: true, encoding: "utf8" }).filter((path) => {
    if (!/\.(json|md|txt|ya?ml)$/.test(path) || /(^|\/)(\.|node_modules\/)/.test(path))
      return false;
    const found = fs.statSync(join(root, path));
    return found.isFile() && found.size < 1 << 18 && code.includes(`${basename(path)}"`);
  });
  const read = (path: string) => fs.readFileSync(join(root, path), "utf8");
  return Object.fromEntries(wanted.map((path) => [join(FOLDER, path), read(path)]));
}

/** The component's whole script: the bridge, with the plugin inside it as JSON text. */
export async function bundleBridge(packed: object): Promise<string> {
  const data: Plugin = {
    name: "packed",
    setup(esbuild) {
      esbuild.onResolve({ filter: /^packed$/ }, ({ path }) => ({ path, namespace: "packed" }));
      esbuild.onLoad({ filter: /./, namespace: "packed" }, () => ({
        contents: JSON.stringify(packed),
        loader: "json",
      }));
    },
  };
  const { outputFiles } = await build({
    ...COMMON,
    entryPoints: [join(BRIDGE, "index.ts")],
    format: "esm",
    external: ["creel:*", "wasi:*"],
    plugins: [data, UNENV],
  });
  return outputFiles.map((file) => file.text).join("");
}

/** The names that one of the bridge's modules exports. */
export async function exportsOf(file: string): Promise<string[]> {
  const { metafile } = await build({
    ...COMMON,
    entryPoints: [join(BRIDGE, file)],
    format: "esm",
    external: ["creel:*", "wasi:*", "packed"],
    metafile: true,
    plugins: [UNENV],
  });
  return Object.values(metafile.outputs).flatMap((output) => output.exports);
}
