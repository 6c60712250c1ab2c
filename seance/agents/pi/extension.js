import { consult } from "../plugins/consult.js";

function sessionOf(ctx) {
  const sessions = ctx.sessionManager;
  return { session_id: sessions?.getSessionId(), transcript_path: sessions?.getSessionFile(), cwd: ctx.cwd };
}

// Pi refuses a call whose handler throws, so each handler catches everything.
export default function (pi) {
  let wasSentBack = false;

  pi.on("tool_call", async (event, ctx) => {
    try {
      const call = { tool_use_id: event.toolCallId, tool_name: event.toolName, tool_input: event.input };
      const answer = await consult({ hook_event_name: "PreToolUse", ...sessionOf(ctx), ...call });
      if (answer.systemMessage && ctx.hasUI) ctx.ui.notify(answer.systemMessage, "warning");
      const { permissionDecision: decision, permissionDecisionReason: reason } = answer.hookSpecificOutput ?? {};
      const isAllowed =
        !reason || (decision === "ask" && ctx.hasUI && (await ctx.ui.confirm("Allow this call?", reason)));
      if (!isAllowed) return { block: true, reason };
    } catch {}
  });

  pi.on("agent_before_settle", async (event, ctx) => {
    try {
      if (event.outcome !== "completed" || event.continue) return;
      const reply = ctx.sessionManager.getBranch().findLast((entry) => entry.message?.role === "assistant");
      const said = reply.message.content.flatMap((block) => block.text ?? []).join("\n");
      const stop = { last_assistant_message: said, stop_hook_active: wasSentBack };
      const answer = await consult({ hook_event_name: "Stop", ...sessionOf(ctx), ...stop });
      if (answer.decision !== "block") return;
      wasSentBack = true;
      const note = { type: "custom_message", customType: "seance-monitor", content: answer.reason, display: true };
      return { entries: [...event.entries, note], continue: true };
    } catch {}
  });

  pi.on("agent_settled", () => {
    wasSentBack = false;
  });
}
