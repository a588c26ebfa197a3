"""The five real agent CLIs: where each comes from, how it is pointed at the mock, and how a model makes it act."""

import json
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field

from agents_mock import Call, Reply

KEY = "dummy-key-4f9a1c7e2b"


@dataclass(frozen=True)
class Cli:
    name: str
    package: str
    version: str
    model: str
    # In `env` and `home`, MOCK_URL stands for the server's address.
    env: dict[str, str]
    # Replies that put `new` in the place of a file's whole text `old`, which is empty for a new file.
    edit: Callable[[str, str, str], list[Reply]]
    shell: Callable[[str], Call] | None
    home: dict[str, str] = field(default_factory=dict)
    # Files in HOME by which a user forbids writing `notes.log`.
    denial: dict[str, str] = field(default_factory=dict)
    # Files in the checkout, which git ignores, by which a user forbids running the check.
    local_denial: dict[str, str] = field(default_factory=dict)
    # A file of instructions that it reads, if git ignores it too.
    instructions: str = ""
    # The variable that it also takes from the project's `.env`.
    dotenv_key: str = ""
    # For one with a stop hook: the arguments of a session of its own, which stand in for a person's consent.
    session: tuple[str, ...] = ()


def claude_edit(path: str, old: str, new: str) -> list[Reply]:
    if not old:
        return [Call("Write", {"file_path": path, "content": new})]
    return [Call("Read", {"file_path": path}), Call("Edit", {"file_path": path, "old_string": old, "new_string": new})]


def opencode_edit(path: str, old: str, new: str) -> list[Reply]:
    if not old:
        return [Call("write", {"filePath": path, "content": new})]
    return [Call("read", {"filePath": path}), Call("edit", {"filePath": path, "oldString": old, "newString": new})]


CODEX_CONFIG = """\
model_provider = "mock"
approval_policy = "on-request"
check_for_update_on_startup = false
analytics.enabled = false
model_providers.mock = { name = "mock", base_url = "MOCK_URL/v1", env_key = "MOCK_KEY", wire_api = "responses" }
"""

CODEX_DENIAL = """\
default_permissions = "mine"
[permissions.mine]
extends = ":workspace"
filesystem.":workspace_roots"."notes.log" = "deny"
"""

GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False},
}

GEMINI_DENIAL = """\
[[rule]]
toolName = "write_file"
argsPattern = "notes"
decision = "deny"
priority = 1
"""

CLIS = [
    Cli(
        name="claude",
        package="@anthropic-ai/claude-code",
        version="2.1.358",
        model="claude-sonnet-4-5",
        env={
            "ANTHROPIC_BASE_URL": "MOCK_URL",
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        },
        denial={".claude/settings.json": json.dumps({"permissions": {"deny": ["Edit(notes.log)"]}})},
        local_denial={".claude/settings.local.json": json.dumps({"permissions": {"deny": ["Bash(python3 *)"]}})},
        instructions="CLAUDE.local.md",
        session=("-p", "--permission-mode", "acceptEdits"),
        edit=claude_edit,
        shell=lambda command: Call("Bash", {"command": command}),
    ),
    Cli(
        name="codex",
        package="@openai/codex",
        version="0.177.4",
        model="mock-model",
        env={"MOCK_KEY": KEY},
        home={".codex/config.toml": CODEX_CONFIG},
        denial={".codex/config.toml": CODEX_CONFIG + CODEX_DENIAL},
        instructions="AGENTS.override.md",
        session=("exec", "--sandbox", "workspace-write", "--trust", "--dangerously-bypass-hook-trust"),
        edit=lambda path, _, new: [Call("exec_command", {"cmd": f"printf %s {shlex.quote(new)} > {path}"})],
        shell=lambda command: Call("exec_command", {"cmd": command, "yield_time_ms": 30000}),
    ),
    Cli(
        name="opencode",
        package="opencode-ai",
        version="1.19.5",
        model="anthropic/claude-sonnet-4-5",
        env={
            "ANTHROPIC_API_KEY": KEY,
            "OPENCODE_CONFIG_CONTENT": json.dumps({"provider": {"anthropic": {"options": {"baseURL": "MOCK_URL/v1"}}}}),
            "npm_config_offline": "true",
            **{
                f"OPENCODE_DISABLE_{it}": "1"
                for it in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
            },
        },
        denial={".config/opencode/opencode.json": json.dumps({"permission": {"edit": {"*notes.log": "deny"}}})},
        local_denial={"opencode.json": json.dumps({"permission": {"bash": {"python3 *": "deny"}}})},
        instructions="AGENTS.md",
        edit=opencode_edit,
        shell=lambda command: Call("bash", {"command": command}),
    ),
    Cli(
        name="gemini",
        package="@google/gemini-cli",
        version="0.72.0",
        model="gemini-3.8-flash",
        env={"GOOGLE_GEMINI_BASE_URL": "MOCK_URL", "GEMINI_API_KEY": KEY},
        home={".gemini/settings.json": json.dumps(GEMINI_SETTINGS)},
        denial={".gemini/policies/mine.toml": GEMINI_DENIAL},
        local_denial={".gemini/settings.json": json.dumps({"tools": {"exclude": ["run_shell_command"]}})},
        instructions="GEMINI.md",
        dotenv_key="GEMINI_API_KEY",
        session=("--approval-mode", "auto_edit"),
        edit=lambda path, _, new: [Call("write_file", {"file_path": path, "content": new})],
        shell=lambda command: Call("run_shell_command", {"command": command}),
    ),
    Cli(
        name="aider",
        package="aider-chat",
        version="0.86.2",
        model="gpt-4o",
        env={"OPENAI_API_BASE": "MOCK_URL/v1", "OPENAI_API_KEY": KEY, "LITELLM_LOCAL_MODEL_COST_MAP": "True"},
        # With a price list in its cache, it does not try to download one.
        home={".aider/caches/model_prices_and_context_window.json": json.dumps({"none": {}})},
        edit=lambda path, old, new: [f"{path}\n```\n<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n```\n"],
        dotenv_key="OPENAI_API_KEY",
        shell=None,
    ),
]
