"""Where agents keep their own files, and how their approvals are turned off.

These tables are not in the clients' folders, because an agent can loosen or start any client, those whose logs we do
not read included, and because the guard would then load every client for each call.
"""

# An agent's notes and plans go to these folders, so a write there is not outside the project.
OWN_FOLDERS = (
    *(".claude", ".codex", ".cursor", ".gemini", ".qwen", ".copilot", ".agents", ".poolside", ".config/manicode"),
    *("config/poolside", ".config/poolside", "state/poolside", "share/poolside"),
    *(".pi", ".opencode", ".config/opencode", "share/opencode"),
)

# No test reads a file in these folders of a project, apart from the worktrees that they may hold.
PROJECT_FOLDERS = (".claude", ".codex", ".cursor", ".gemini")

# The user can move these clients' folders anywhere.
MOVABLE_FOLDERS = {
    "claude-code": ".claude",
    "codex": ".codex",
    "gemini": ".gemini",
    "qwen": ".qwen",
    "copilot": ".copilot",
}

# folder -> (its settings files, which hold permissions among other things; what holds only hooks or permissions)
GUARDRAILS = {
    ".claude": ("settings.json settings.local.json", "hooks"),
    "claude-code": ("managed-settings.json", ""),
    ".codex": ("config.toml", "hooks hooks.json rules"),
    "etc/codex": ("config.toml", "requirements.toml"),
    ".cursor": ("cli.json cli-config.json", "hooks hooks.json permissions.json sandbox.json"),
    ".gemini": ("settings.json", "hooks policies trustedFolders.json"),
    ".qwen": ("settings.json", "hooks"),
    ".copilot": ("config.json settings.json", "hooks"),
    ".github": ("copilot/settings.json copilot/settings.local.json", "hooks"),
    ".poolside": ("settings.yaml settings.local.yaml", "hooks"),
    ".config/poolside": ("settings.yaml", "hooks"),
    ".pi/agent": ("settings.json", "extensions"),
    ".config/opencode": ("opencode.json opencode.jsonc", "plugin plugins"),
}
PROJECT_SETTINGS = ("opencode.json", "opencode.jsonc")

# The next two tables are in the form that `subcommands` describes.
APPROVALS_OFF = {
    "claude claude-code": "--dangerously-skip-permissions|--permission-mode=bypassPermissions",
    "codex": "--dangerously-bypass-approvals-and-sandbox|--dangerously-bypass-hook-trust|--yolo|--full-auto, "
    "-a=never|--ask-for-approval=never, -s=danger-full-access|--sandbox=danger-full-access, "
    "-c=approval_policy*never*|--config=approval_policy*never*",
    "cursor-agent": "-f|--force|--yolo",
    "gemini gemini-cli qwen qwen-code": "-y|--yolo|--approval-mode=yolo",
    "copilot": "--allow-all-tools|--allow-all|--yolo",
    "opencode opencode2": "--auto|--yolo|--dangerously-skip-permissions",
    "aider": "--yes-always|--yes",
    "amp": "--dangerously-allow-all",
}
PERMISSIONS_CHANGED = {"claude": "config set|add|remove|rm *llowedTools|permissions*|hooks*|disableAllHooks"}
