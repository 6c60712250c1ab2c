"""A stand-in for `seance ctl`, traps and all. Usage: fake_ctl.py fork|upstream ctl ..."""

import json
import os
import socket
import sys

build, _, *arguments = sys.argv[1:]
path = os.environ["SEANCE_SOCKET_PATH"]
if arguments[0] == "--socket":
    _, path, *arguments = arguments
where = {"workspace_id": int(os.environ["SEANCE_WORKSPACE_ID"])}
surface = int(os.environ["SEANCE_SURFACE_ID"])


def send(method, **params):
    line = json.dumps({"id": "1", "method": method, "params": params}, ensure_ascii=False).encode(
        errors="surrogateescape"
    )
    for _ in range(3):
        with socket.socket(socket.AF_UNIX) as connection:
            try:
                connection.connect(path)
                connection.sendall(line + b"\n")
                if connection.recv(4096):
                    return True
            except OSError:
                continue
    return False


def cut(text, limit):
    """By bytes, even inside a character, which loses the request."""
    return text.encode()[:limit].decode(errors="surrogateescape").replace("\n", " ")


def hook(agent, event, given):
    name, key = agent.capitalize(), f"{agent}-{surface}"

    def pill(value, priority=10):
        send("workspace.set_status", **where, key=key, value=value, priority=priority, is_agent=True, display_name=name)

    def notify(title, body):
        send("system.identify")
        send("notification.create", title=title, body=body, **where, surface_id=surface)

    if event == "prompt-submit":
        pill(
            given.get("status", "Running")
            + (f" ({given['subagent_count']} subagents)" if "subagent_count" in given else "")
        )
    elif event == "pre-tool-use":
        tool, details = given["tool_name"], given.get("tool_input", {})
        verb = {"Edit": "Editing", "Write": "Writing", "Read": "Reading"}.get(tool)
        pill(
            f"Running {cut(details['command'], 30)}"
            if tool == "Bash"
            else f"{verb} {os.path.basename(details['file_path'])}"
            if verb
            else tool
        )
    elif event == "post-tool-use":
        pill("Running")
    elif event == "notification":
        kind = {"permission": "Permission", "input": "Waiting"}.get(given.get("notification_type"), "Attention")
        notify(name, f"{kind}: {cut(given.get('message', 'Claude needs your attention'), 180)}")
        pill("Needs input")
    elif event == "stop":
        notify(
            "Completed" + (f" in {os.path.basename(given['cwd'])}" if "cwd" in given else ""),
            cut(given.get("last_assistant_message", ""), 200),
        )
        pill("Idle", 5)
    elif event == "interrupt":
        pill("Idle", 5)
    elif event == "session-end":
        send("workspace.clear_status", **where, key=key)


if arguments == ["ping"]:
    print("pong") if send("system.ping") else sys.exit("seance: seance is not running (socket not found)")
elif arguments[0] == "notify":
    send("notification.create", title=arguments[2], body=arguments[4], **where, surface_id=surface)
elif build == "upstream":
    print(f"seance: unknown command '{arguments[0]}'")
    sys.exit(1)
elif len(arguments) == 1:
    sys.exit(
        f"usage: {arguments[0]} <session-start|session-end|prompt-submit|pre-tool-use|post-tool-use|stop|notification>"
    )
else:
    hook(arguments[0].removesuffix("-hook"), arguments[1], json.load(sys.stdin))
    print("OK")
