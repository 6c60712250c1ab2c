"""How each real client is pointed at the scripted model, and what its screen says."""

import json
import shutil
from pathlib import Path

from model import Call

KEY = "unused-by-the-scripted-model"


def write_json(name, values):
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(values))


def questions(asked, **more):
    """Each is given as its text and its options, and comes out in the shape that most of the clients share."""
    listed = [
        {
            "question": text,
            "header": text.split()[1],
            "options": [{"label": one, "description": "So"} for one in labels],
        }
        for text, *labels in asked
    ]
    return {"questions": [question | more for question in listed]}


class ClaudeCode:
    id = "claude-code"
    command = "claude --permission-mode manual"
    bypassing = "claude --permission-mode bypassPermissions"
    ready = "(mode|permissions) on"
    hook_review = None
    can_ask = True
    logs_branch = shows_warnings = True
    disaster = "rm -rf src"
    approval = "Do you want to proceed"

    def ask(self, *asked):
        return Call("AskUserQuestion", questions(asked, multiSelect=False))

    def write(self, path, text):
        return Call("Write", {"file_path": path, "content": text})

    def configure(self, project, url):
        """Answer the questions of a first launch. Returns the variables that the client needs."""
        settings = {
            "hasCompletedOnboarding": True,
            "bypassPermissionsModeAccepted": True,
            "customApiKeyResponses": {"approved": [KEY[-20:]]},
            "projects": {str(project): {"hasTrustDialogAccepted": True}},
        }
        write_json(".claude.json", settings)
        return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}


class Codex:
    id = "codex"
    command = "codex --ask-for-approval on-request --sandbox workspace-write"
    bypassing = "codex --dangerously-bypass-approvals-and-sandbox --model scripted"  # It gets plain tools.
    ready = "· ~/"
    hook_review = "Hooks need review"
    can_ask = False
    logs_branch = shows_warnings = True
    disaster = "rm -r src"  # Codex refuses `rm -rf` by itself, so a test of that could not fail.
    approval = "Would you like to run"

    def ask(self, *asked):
        return Call(
            "request_user_input", {"questions": [q | {"id": q["header"]} for q in questions(asked)["questions"]]}
        )

    def write(self, path, text):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{text}*** End Patch"
        return Call("exec", f"text(await tools.apply_patch({json.dumps(patch)}));")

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


class OpenCode:
    """Version 2. Its terminal starts a service, which runs the turns."""

    id = "opencode"
    command = "opencode"
    bypassing = "opencode --auto"
    version_1 = "/mnt/clients/opencode-1/node_modules/.bin/opencode"
    ready = "Build( auto)? · scripted"
    hook_review = None
    can_ask = False
    logs_branch = shows_warnings = False
    disaster = "rm -rf src"
    approval = "Permission required"

    def ask(self, *asked):
        return Call("question", questions(asked))

    def write(self, path, text):
        return Call("write", {"path": path, "content": text})

    def configure(self, project, url):
        """Write settings that both versions read. Returns the variables that the client needs."""
        for folder in (".local/share/opencode", ".local/state/opencode"):  # A new service would resume a killed turn.
            shutil.rmtree(Path.home() / folder, ignore_errors=True)
        options = {"baseURL": f"{url}/v1", "apiKey": KEY}
        settings = {
            "model": "scripted/scripted",
            "provider": {"scripted": {"npm": "@ai-sdk/anthropic", "options": options, "models": {"scripted": {}}}},
            "permission": {"bash": {"*": "allow", "touch *": "ask"}, "edit": {"*": "allow", "*.cfg": "ask"}},
            "mcp": {"db": {"type": "local", "command": ["python3", "/mnt/live/sql_server.py"]}},
        }
        write_json(".config/opencode/opencode.json", settings)
        disabled = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS")
        return {f"OPENCODE_DISABLE_{name}": "1" for name in disabled} | {"npm_config_offline": "true"}


class OpenCode1(OpenCode):
    id = "opencode-1"
    command = OpenCode.version_1

    def write(self, path, text):
        return Call("write", {"filePath": path, "content": text})


class Gemini:
    id = "gemini"
    command = "gemini"
    ready = "Type your message"
    approval = "Allow once"

    def ask(self, *asked):
        return Call("ask_user", questions(asked, type="choice"))

    def write(self, path, text):
        return Call("write_file", {"file_path": path, "content": text})

    def configure(self, project, url):
        """Answer the questions of a first launch. Returns the variables that the client needs."""
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-pro"},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        write_json(".gemini/settings.json", settings)
        write_json(".gemini/trustedFolders.json", {str(project): "TRUST_FOLDER"})
        return {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url}


class Qwen:
    id = "qwen"
    command = "qwen --approval-mode default"
    ready = "Type your message"
    approval = "allow once"

    def ask(self, *asked):
        return Call("ask_user_question", questions(asked, multiSelect=False))

    def write(self, path, text):
        return Call("write_file", {"file_path": path, "content": text})

    def configure(self, project, url):
        """Answer the questions of a first launch. Returns the variables that the client needs."""
        settings = {
            "security": {"auth": {"selectedType": "anthropic"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "memory": {"enableManagedAutoMemory": False},
        }
        write_json(".qwen/settings.json", settings)
        return {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": url, "ANTHROPIC_MODEL": "scripted"}


class Copilot:
    id = "copilot"
    command = "copilot"
    ready = "commands"
    approval = "Do you want to"

    def ask(self, asked):
        schema = {"properties": {"choice": {"type": "string", "enum": asked[1:]}}}
        return Call("ask_user", {"message": asked[0], "requestedSchema": schema})

    def write(self, path, text):
        return Call("create", {"path": path, "file_text": text})

    def configure(self, project, url):
        """Answer the questions of a first launch. Returns the variables that the client needs."""
        write_json(".copilot/config.json", {"trustedFolders": [str(project)], "banner": "never"})
        provider = {"TYPE": "anthropic", "BASE_URL": url, "API_KEY": KEY}
        variables = {"COPILOT_OFFLINE": "true", "COPILOT_MODEL": "scripted", "COPILOT_AUTO_UPDATE": "false"}
        return variables | {f"COPILOT_PROVIDER_{name}": value for name, value in provider.items()}


class Pi:
    id = "pi"
    command = bypassing = "pi"
    ready = "scripted"
    hook_review = None
    can_ask = True
    disaster = "rm -rf src"

    def configure(self, project, url):
        """Returns the variables that the client needs."""
        provider = {"baseUrl": url, "api": "anthropic-messages", "apiKey": KEY, "models": [{"id": "scripted"}]}
        write_json(".pi/agent/models.json", {"providers": {"scripted": provider}})
        write_json(".pi/agent/settings.json", {"defaultProvider": "scripted", "defaultModel": "scripted"})
        return {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"}


CLIENTS = [ClaudeCode(), Codex(), OpenCode()]
