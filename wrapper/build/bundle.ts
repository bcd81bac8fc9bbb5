/** Bundles a plugin, and the bridge, for StarlingMonkey. esbuild reads code and never runs it. */

import * as fs from "node:fs";
import { isBuiltin, SourceMap } from "node:module";
import { basename, join, relative, sep } from "node:path";
import { build, type BuildOptions, type Plugin } from "esbuild";
import type { Source } from "./source.ts";

export interface Bundle {
  /** A CommonJS module. What it still requires is for the bridge to give. */
  code: string;
  /** The plugin's own file and line, for each of its lines. */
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
  // With this, `import()` goes to the bridge's `require`.
  supported: { "dynamic-import": false },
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
  const places = code.split("\n").map((line, index) => {
    const found = origins.findEntry(index, line.length);
    if (!("originalSource" in found) || found.generatedLine !== index) return "";
    return `${found.originalSource.replace(/^\.\.\//, "")}:${found.originalLine + 1}`;
  });
  return { code, places };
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

/** The bridge as one module, which imports the plugin's code from `plugin.js`. */
export async function bundleBridge(packed: object): Promise<string> {
  const data: Plugin = {
    name: "packed",
    setup(esbuild) {
      esbuild.onResolve({ filter: /^plugin-code$/ }, () => ({
        path: "./plugin.js",
        external: true,
      }));
      esbuild.onResolve({ filter: /^plugin-facts$/ }, ({ path }) => ({
        path,
        namespace: "packed",
      }));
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
    external: ["creel:*", "wasi:*"],
    metafile: true,
    plugins: [UNENV],
  });
  return Object.values(metafile.outputs).flatMap((output) => output.exports);
}
