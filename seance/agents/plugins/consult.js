// Installed by seance-monitor, and removed by `seance-monitor uninstall`.
import { spawn } from "node:child_process";

const GUARD = { command: "", timeoutSeconds: 0 };
const OFF = { systemMessage: "seance-monitor's guard is off: its hook could not be run. Run `seance-monitor doctor`." };
// The hook answers well before the timeout even if it cannot judge. If it does not, no call is known to be routine.
const HELD = {
  hookSpecificOutput: {
    permissionDecision: "ask",
    permissionDecisionReason:
      "seance-monitor held this call because its guard did not answer in time, so try it once more, then ask the user.",
  },
};

// The guard's answer to a payload. It never throws.
export async function consult(payload) {
  let timer;
  try {
    const input = JSON.stringify(payload);
    const output = await new Promise((resolve, reject) => {
      const guard = spawn("/bin/sh", ["-c", GUARD.command], { stdio: ["pipe", "pipe", "ignore"] });
      const chunks = [];
      guard.on("error", reject);
      guard.on("close", () => resolve(Buffer.concat(chunks).toString()));
      guard.stdout.on("data", (chunk) => chunks.push(chunk));
      guard.stdin.on("error", () => {}); // A guard that is turned off exits without reading.
      guard.stdin.end(input);
      timer = setTimeout(() => {
        resolve(JSON.stringify(HELD));
        guard.kill("SIGKILL");
        guard.stdout.destroy();
      }, GUARD.timeoutSeconds * 1000);
    });
    return JSON.parse(output.trim() || "{}") ?? {};
  } catch {
    return OFF;
  } finally {
    clearTimeout(timer);
  }
}
