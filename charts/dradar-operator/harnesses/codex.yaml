# The spec of `codex-toolkit`. templates/harnesses.yaml adds the Helm values, and derives the `codex` harness from it.
cli: codex
executable: /dradar-toolkit/bin/codex
path: [/dradar-toolkit/codex-path]
env:
  CODEX_HOME: /dradar-agent/codex-home
login:
  path: /dradar-agent/codex-home/auth.json
  checkArgs: [login, status]
args:
  - exec
  - -C
  - "{workdir}"
  - -m
  - "{model}"
  - -c
  - model_reasoning_effort="{effort}"
  - --dangerously-bypass-approvals-and-sandbox
  - --json
  - -o
  - /tmp/dradar-answer.md
  - "-"
nonGitArgs: [--skip-git-repo-check]
transcripts: /dradar-agent/codex-home/sessions
lastMessage: /tmp/dradar-answer.md
signals:
  - means: QuotaExhausted
    type: turn.failed
    field: error.message
    contains: [hit your usage limit, quota exceeded, insufficient_quota, out of credits]
  - means: LoginRejected
    type: turn.failed
    field: error.message
    contains: [status 401, 401 Unauthorized, access token could not be refreshed]
  - {means: Failure, type: turn.failed, field: error.message}
  # Codex reports warnings as items of type error, so this rule lists the item types that indicate progress.
  - means: Progress
    type: item.completed
    field: item.type
    contains: [agent_message, reasoning, command_execution, file_change, tool_call, web_search]
gateway:
  refusal: {status: 429, type: usage_limit_reached}
  # This file replaces the Helm value codex.config, which applies only to a DRadarRun.
  files:
    /dradar-agent/codex-home/config.toml: |
      model_provider = "gateway"
      web_search = "disabled"
      check_for_update_on_startup = false

      [analytics]
      enabled = false

      [features]
      plugins = false
      apps = false
      unbounded_connection_retries = false

      [model_providers.gateway]
      name = "gateway"
      base_url = "{gateway}/v1"
      wire_api = "responses"
      env_key = "DRADAR_GATEWAY_KEY"
  env:
    DRADAR_GATEWAY_KEY: "{key}"
  effortArgs: [-c, 'model_reasoning_effort="{effort}"']
  args:
    - exec
    - -C
    - "{workdir}"
    - -m
    - "{model}"
    - "{effortArgs}"
    - --dangerously-bypass-approvals-and-sandbox
    - --skip-git-repo-check
    - --json
    - "-"
