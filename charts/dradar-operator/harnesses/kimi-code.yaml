cli: kimi-code
executable: /dradar-toolkit/bin/kimi
env:
  KIMI_CODE_HOME: /dradar-agent/kimi
  KIMI_CODE_CACHE_DIR: /dradar-agent/kimi/cache
  KIMI_CODE_BACKGROUND_KEEP_ALIVE_ON_EXIT: "1"
  KIMI_CODE_MODEL_CATALOG_REFRESH_ON_START: "0"
  KIMI_CODE_NO_AUTO_UPDATE: "1"
  KIMI_DISABLE_TELEMETRY: "1"
  KIMI_LOOP_MAX_ATTEMPTS_PER_STEP: "6"
files:
  # Without this setting, Kimi Code waits for the agent's background processes before it exits.
  /dradar-agent/kimi/config.toml: |
    [background]
    print_background_mode = "exit"
args: [--output-format=stream-json, "--prompt={prompt}"]
transcripts: /dradar-agent/kimi/sessions
gateway:
  env:
    KIMI_MODEL_PROVIDER_TYPE: kimi
    KIMI_MODEL_BASE_URL: "{gateway}/v1"
    KIMI_MODEL_API_KEY: "{key}"
    KIMI_MODEL_NAME: "{model}"
    KIMI_MODEL_THINKING_EFFORT: "{effort}"
