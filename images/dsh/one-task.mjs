// DSH's headless runner does not support presets. This plugin runs it with the prompt from stdin, and with an
// `agents` service that applies the preset to each new agent.
import { readFileSync } from "node:fs";
import { apply as runHeadless } from "@deepseek-ai/dsh-headless";

export const name = "one-task";
export const inject = ["agentDefaultModel", "agentPresets", "agents", "sessions"];

export function apply(ctx, { preset }) {
  const agents = {
    create: (options) =>
      ctx.agents.create({
        ...options,
        meta: { ...options.meta, agentPreset: preset },
        setup: async (agentCtx) => {
          options.setup(agentCtx);
          await ctx.agentPresets.mount(agentCtx, preset);
        },
      }),
  };
  const services = { get: (service) => (service === "agents" ? agents : ctx.get(service)) };
  runHeadless(services, { task: readFileSync(0, "utf8") });
}
