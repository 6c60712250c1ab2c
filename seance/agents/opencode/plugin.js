import { consult } from "../plugins/consult.js";

// OpenCode refuses a call whose handler throws, so nothing but a refusal may leave this.
async function judge(session_id, cwd, tool_use_id, tool_name, tool_input, warn) {
  const answer = await consult({ hook_event_name: "PreToolUse", session_id, cwd, tool_use_id, tool_name, tool_input });
  if (answer.systemMessage) warn?.(answer.systemMessage).catch(() => {});
  const refusal = answer.hookSpecificOutput?.permissionDecisionReason;
  if (refusal) throw new Error(refusal);
}

// The oldest versions know only a function that is exported.
export const SeanceMonitor = async ({ directory, client }) => {
  const warn = async (message) => client.tui.showToast({ body: { message, variant: "warning" } });
  return {
    "tool.execute.before": (call, output) => judge(call.sessionID, directory, call.callID, call.tool, output.args, warn),
  };
};

// Version 1 calls `server`, and version 2 calls `setup`, which is given no way to show a warning.
export default {
  id: "seance-monitor",
  server: SeanceMonitor,
  async setup({ location, tool }) {
    await tool.hook("execute.before", (call) => judge(call.sessionID, location.directory, call.id, call.tool, call.input));
  },
};
