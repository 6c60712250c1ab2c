// Installed by seance-monitor, and removed by `seance-monitor uninstall`.
import { spawn } from "node:child_process";

const GUARD = { command: "", timeoutSeconds: 0 };

// The guard's answer to a payload. The guard holds what it cannot judge, and a failure here gives no objection.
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
        resolve(JSON.stringify({ systemMessage: "seance-monitor's guard is off: it did not answer in time." }));
        guard.kill("SIGKILL");
        guard.stdout.destroy();
      }, GUARD.timeoutSeconds * 1000);
    });
    return JSON.parse(output) ?? {};
  } catch {
    return {};
  } finally {
    clearTimeout(timer);
  }
}
