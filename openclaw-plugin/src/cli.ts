// `openclaw creel`: every command of the binary, and `leave`.

import { spawnSync } from "node:child_process";

import { findBinary } from "./binary.ts";
import type { Api } from "./host.ts";
import { profileId } from "./settings.ts";

const DESCRIPTION = "Run a creel command, such as doctor, import, sessions or leave";

export function registerCli(api: Api): void {
  const descriptor = {
    name: "creel",
    description: DESCRIPTION,
    hasSubcommands: true,
    // OpenClaw then keeps its own messages out of the binary's output.
    machineOutput: () => true,
  };
  api.registerCli(
    ({ program, config }) => {
      const creel = program
        .command("creel")
        .description(DESCRIPTION)
        .argument("[arguments...]")
        .allowUnknownOption()
        .helpOption(false)
        .action((args: string[]) => runBinary(api, args));
      creel
        .command("leave")
        .description("Hand each chat its summary, and go back to OpenClaw's own context engine")
        .helpOption("-h, --help")
        .option("--erase", "Erase creel's copies of the chats without asking")
        .action(async (options: { erase?: boolean }) => {
          const { leave } = await import("./leave.ts");
          await leave(api, config, options);
        });
    },
    { descriptors: [descriptor] },
  );
}

function runBinary(api: Api, args: string[]): void {
  const env = {
    ...process.env,
    OPENCLAW_STATE_DIR: api.runtime.state.resolveStateDir(),
    CREEL_PROFILE: profileId(api),
  };
  const { error, status } = spawnSync(findBinary(api.rootDir), args, { env, stdio: "inherit" });
  if (error) throw error;
  process.exitCode = status ?? 1;
}
