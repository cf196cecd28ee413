cli: opencode
executable: /dradar-toolkit/bin/opencode
env:
  XDG_CACHE_HOME: /dradar-agent/opencode/cache
  XDG_CONFIG_HOME: /dradar-toolkit/config
  XDG_DATA_HOME: /dradar-agent/opencode/data
  XDG_STATE_HOME: /dradar-agent/opencode/state
  OPENCODE_CONFIG: /dradar-agent/opencode/session/opencode.json
  OPENCODE_DB: /dradar-agent/opencode/session/opencode.db
  OPENCODE_DISABLE_AUTOUPDATE: "1"
  OPENCODE_DISABLE_MODELS_FETCH: "1"
  OPENCODE_DISABLE_LSP_DOWNLOAD: "1"
# Without --title, OpenCode makes a model request to generate one.
args: [run, --format=json, --title=task, "--model=gateway/{model}", "{effortArgs}"]
transcripts: /dradar-agent/opencode/session
signals:
  - {means: Failure, type: error, field: error.data.message}
gateway:
  effortArgs: [--variant=effort]
  files:
    /dradar-agent/opencode/session/opencode.json: |
      {
        "permission": "allow",
        "share": "disabled",
        "shell": "/dradar-toolkit/shell/bash",
        "enabled_providers": ["gateway"],
        "model": "gateway/{model}",
        "small_model": "gateway/{model}",
        "provider": {
          "gateway": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": "{gateway}/v1", "apiKey": "{key}"},
            "models": {"{model}": {"variants": {"effort": {"reasoningEffort": "{effort}"}}}}
          }
        }
      }
