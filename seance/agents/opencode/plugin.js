import { consult } from "../plugins/consult.js";

// OpenCode refuses a call whose handler throws, so nothing but a refusal may leave this.
async function judge(call, cwd, tool_input, warn) {
  const named = { session_id: call.sessionID, tool_use_id: call.callID ?? call.id, tool_name: call.tool };
  const answer = await consult({ hook_event_name: "PreToolUse", ...named, cwd, tool_input });
  if (answer.systemMessage) warn?.(answer.systemMessage).catch(() => {});
  const refusal = answer.hookSpecificOutput?.permissionDecisionReason;
  if (refusal) throw new Error(refusal);
}

// A call is logged before it is judged. This has the service await the verdict, even on a session's first call.
async function prompted({ sessionID }, cwd) {
  await consult({ hook_event_name: "UserPromptSubmit", session_id: sessionID, cwd });
}

async function server({ directory, client }) {
  const warn = async (message) => client.tui.showToast({ body: { message, variant: "warning" } });
  return {
    "chat.message": (prompt) => prompted(prompt, directory),
    "tool.execute.before": (call, output) => judge(call, directory, output.args, warn),
  };
}

// Version 2 gives a plug-in no way to show a warning.
async function setup({ location, tool, session }) {
  await tool.hook("execute.before", (call) => judge(call, location.directory, call.input));
  await session?.hook("prompt", (prompt) => prompted(prompt, location.directory));
}

// Version 2 loads only an object, while early releases of version 1 call every export, and crash on an object.
const isVersion1 = process.execArgv.some((option) => option.startsWith("--user-agent=opencode/1."));
export default isVersion1 ? server : { id: "seance-monitor", server, setup };
