import { consult } from "../plugins/consult.js";

// OpenCode refuses a call whose handler throws, so nothing but a refusal may leave it.
export const SeanceMonitor = async (context) => ({
  "tool.execute.before": async (input, output) => {
    let refusal;
    try {
      const answer = await consult({
        hook_event_name: "PreToolUse",
        session_id: input.sessionID,
        cwd: context.directory,
        tool_use_id: input.callID,
        tool_name: input.tool,
        tool_input: output.args,
      });
      refusal = answer.hookSpecificOutput?.permissionDecisionReason;
      if (answer.systemMessage) {
        context.client.tui.showToast({ body: { message: answer.systemMessage, variant: "warning" } }).catch(() => {});
      }
    } catch {}
    if (refusal) throw new Error(refusal);
  },
});
