// The types of OpenClaw's plugin API that its SDK uses but does not export by name.

import type { OpenClawPluginApi } from "openclaw/plugin-sdk/core";

export type Api = OpenClawPluginApi;
export type HostConfig = Api["config"];
export type Llm = Pick<Api["runtime"]["llm"], "complete">;
export type Engine = Awaited<ReturnType<Parameters<Api["registerContextEngine"]>[1]>>;
export type AssembleParams = Parameters<Engine["assemble"]>[0];
export type AssembleResult = Awaited<ReturnType<Engine["assemble"]>>;
export type CompactParams = Parameters<Engine["compact"]>[0];
export type CompactResult = Awaited<ReturnType<Engine["compact"]>>;
export type Message = AssembleParams["messages"][number];
