/**
 * Gets a plugin and its dependencies into a scratch folder.
 *
 * Invariant: nothing of the plugin's runs here. npm never sees the plugin's own package.json or
 * .npmrc, takes packages from a registry alone, and is left no way to run a script.
 */

import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import { promisify } from "node:util";
import { extract } from "tar";

export interface Source {
  /** The plugin's folder. */
  root: string;
  /** The file that registers it. */
  entry: string;
  id: string;
  name: string;
  version: string;
  /** The defaults that its manifest gives its settings. */
  defaults: Record<string, unknown>;
}

interface Package {
  name?: string;
  version?: string;
  main?: string;
  openclaw?: { extensions?: string[] };
  dependencies?: Record<string, string>;
}

interface Manifest {
  id?: string;
  name?: string;
  version?: string;
  configSchema?: { properties?: Record<string, { default?: unknown }> };
}

const NAME = /^(@\w[\w.-]*\/)?\w[\w.-]*$/;
/** A range or a tag. A path, a URL or a repository has a `/`, a `:` or a leading dot. */
const VERSION = /^(?!\.)[\w .^~<>=|*+-]*(?<!\.tgz|\.tar|\.tar\.gz)$/;

export async function obtain(plugin: string, scratch: string): Promise<Source> {
  const root = join(scratch, "plugin");
  // This makes the scratch folder npm's project, whatever is above it.
  fs.writeFileSync(join(scratch, "package.json"), "{}");
  const found = fs.statSync(plugin, { throwIfNoEntry: false });
  if (found?.isDirectory()) copy(fs.realpathSync(plugin), root);
  else await unpack(found ? plugin : await download(plugin, scratch), root);

  const about = readJson<Package>(root, "package.json");
  const manifest = readJson<Manifest>(root, "openclaw.plugin.json");
  if (!about && !manifest) {
    throw new Error("it is not an OpenClaw plugin: it has no openclaw.plugin.json or package.json");
  }
  const entry = findEntry(root, about?.openclaw?.extensions?.[0] ?? about?.main ?? "index.js");
  await install(about?.dependencies ?? {}, scratch);
  const schemas = Object.entries(manifest?.configSchema?.properties ?? {});
  const settings = schemas.filter(([, schema]) => schema.default !== undefined);
  const id = String(manifest?.id ?? about?.name ?? "plugin");
  return {
    root,
    entry,
    id,
    name: String(manifest?.name ?? id),
    version: String(about?.version ?? manifest?.version ?? "0.0.0"),
    defaults: Object.fromEntries(settings.map(([key, schema]) => [key, schema.default])),
  };
}

/** Links are left out, since one could bring any file of this machine into the component. */
function copy(folder: string, root: string): void {
  const wanted = (path: string) =>
    path === folder ||
    (!["node_modules", ".git"].includes(basename(path)) && !fs.lstatSync(path).isSymbolicLink());
  fs.cpSync(folder, root, { recursive: true, filter: wanted });
}

async function unpack(file: string, root: string): Promise<void> {
  fs.mkdirSync(root);
  await extract({
    file,
    cwd: root,
    strip: 1,
    strict: true,
    preserveOwner: false,
    filter: (_path, entry) => "type" in entry && entry.type === "File",
  });
}

async function download(spec: string, scratch: string): Promise<string> {
  const [name = "", version = "", ...rest] = spec.split(/(?<!^)@/);
  if (!NAME.test(name) || !VERSION.test(version) || /\.(tgz|tar|gz)$/.test(name) || rest.length) {
    throw new Error("there is no such folder or file, and it is not an npm name");
  }
  const file = await npm(scratch, "pack", "--", `${name}@${version || "latest"}`);
  return join(scratch, basename(file.trim()));
}

/** A dependency from anywhere but a registry is left out, and so is reported where it is used. */
async function install(declared: Record<string, string>, scratch: string): Promise<void> {
  const wanted = Object.entries(declared).filter(
    ([name, version]) => name !== "openclaw" && NAME.test(name) && VERSION.test(version),
  );
  if (wanted.length === 0) return;
  const dependencies = Object.fromEntries(wanted);
  fs.writeFileSync(join(scratch, "package.json"), JSON.stringify({ dependencies }));
  await npm(scratch, "install", "--legacy-peer-deps", "--omit=optional", "--no-bin-links");
}

async function npm(cwd: string, command: string, ...rest: string[]): Promise<string> {
  // Some versions of npm prepare a git dependency in spite of --ignore-scripts, so git and the
  // shell are both replaced by a program that fails.
  const safe = ["--ignore-scripts", "--git=false", "--script-shell=/usr/bin/false"];
  const quiet = ["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"];
  const env = { ...process.env, npm_config_allow_git: "none" };
  const args = [command, ...safe, ...quiet, ...rest];
  try {
    return (await promisify(execFile)("npm", args, { cwd, env })).stdout;
  } catch (cause) {
    const said = (cause as { stderr?: string }).stderr;
    throw new Error(`npm ${command} failed: ${said || cause}`, { cause });
  }
}

/** A checkout has no `dist`, and its build may not run, so the sources stand in for it. */
function findEntry(root: string, named: string): string {
  const path = relative(root, resolve(root, named));
  const stem = path.replace(/\.[cm]?[jt]s$/, "");
  const built = /^(dist|build|lib|out)\//;
  const stems = [stem, stem.replace(built, "src/"), stem.replace(built, "")];
  const others = stems.flatMap((it) => [".ts", ".mts", ".js", ".mjs"].map((end) => it + end));
  const entry = [path, ...others].map((it) => join(root, it)).find((it) => fs.existsSync(it));
  if (!entry) throw new Error(`its entry, ${named}, is missing, and so are the sources for it`);
  return entry;
}

function readJson<T>(root: string, name: string): T | undefined {
  const path = join(root, name);
  try {
    return fs.existsSync(path) ? (JSON.parse(fs.readFileSync(path, "utf8")) as T) : undefined;
  } catch (cause) {
    throw new Error(`cannot read its ${name}: ${cause}`, { cause });
  }
}
