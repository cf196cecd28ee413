cli: claude-code
executable: /dradar-toolkit/bin/claude
env:
  CLAUDE_CONFIG_DIR: /dradar-agent/claude
  CLAUDE_CODE_TMPDIR: /dradar-agent/claude-tmp
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
  CLAUDE_CODE_DISABLE_TERMINAL_TITLE: "1"
  CLAUDE_CODE_MAX_RETRIES: "5"
  # Without IS_SANDBOX, Claude Code rejects --dangerously-skip-permissions when it runs as root.
  IS_SANDBOX: "1"
args:
  - --print
  - --model={model}
  - "{effortArgs}"
  - --output-format=stream-json
  - --verbose
  - --dangerously-skip-permissions
  - --disallowed-tools=WebSearch
transcripts: /dradar-agent/claude/projects
signals:
  - {means: Failure, type: result, field: terminal_reason, contains: [error]}
gateway:
  effortArgs: ["--effort={effort}"]
  env:
    ANTHROPIC_BASE_URL: "{gateway}"
    ANTHROPIC_API_KEY: "{key}"
    ANTHROPIC_DEFAULT_FABLE_MODEL: "{model}"
    ANTHROPIC_DEFAULT_OPUS_MODEL: "{model}"
    ANTHROPIC_DEFAULT_SONNET_MODEL: "{model}"
    ANTHROPIC_DEFAULT_HAIKU_MODEL: "{model}"
    CLAUDE_CODE_SUBAGENT_MODEL: "{model}"
