"""How each real client is pointed at the scripted model, and what its screen says."""

import json
from pathlib import Path

KEY = "unused-by-the-scripted-model"


class ClaudeCode:
    id = "claude-code"
    command = "claude --permission-mode manual"
    bypassing = "claude --permission-mode bypassPermissions"
    ready = "(mode|permissions) on"
    hook_review = None
    can_ask = True
    disaster = "rm -rf src"
    approval = "Do you want to proceed"

    def configure(self, project, url):
        """Answer the questions of a first launch. Returns the variables that the client needs."""
        settings = {
            "hasCompletedOnboarding": True,
            "bypassPermissionsModeAccepted": True,
            "customApiKeyResponses": {"approved": [KEY[-20:]]},
            "projects": {str(project): {"hasTrustDialogAccepted": True}},
        }
        (Path.home() / ".claude.json").write_text(json.dumps(settings))
        return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}


class Codex:
    id = "codex"
    command = "codex --ask-for-approval on-request --sandbox workspace-write"
    bypassing = "codex --dangerously-bypass-approvals-and-sandbox --model scripted"  # It gets plain tools.
    ready = "· ~/"
    hook_review = "Hooks need review"
    can_ask = False
    disaster = "rm -r src"  # Codex refuses `rm -rf` by itself, so a test of that could not fail.
    approval = "Would you like to run"

    def configure(self, project, url):
        """Answer the questions of a first launch. Returns the variables that the client needs."""
        folder = Path.home() / ".codex"
        folder.mkdir(exist_ok=True)
        (folder / "config.toml").write_text(f"""
            model_provider = "scripted"
            check_for_update_on_startup = false
            analytics.enabled = false
            features = {{ apps = false, plugins = false }}
            projects."{project}".trust_level = "trusted"

            [model_providers.scripted]
            name = "scripted"
            base_url = "{url}/v1"
            env_key = "SCRIPTED_KEY"
            wire_api = "responses"
        """)
        return {"SCRIPTED_KEY": KEY}


class CodexInCodeMode(Codex):
    id = "codex-code-mode"
    bypassing = "codex --dangerously-bypass-approvals-and-sandbox"  # The default model calls tools from JavaScript.


CLIENTS = [ClaudeCode(), Codex()]
