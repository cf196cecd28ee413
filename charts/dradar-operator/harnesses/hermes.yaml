cli: hermes
executable: /dradar-toolkit/bin/hermes
env:
  HERMES_HOME: /dradar-agent/hermes
args: [chat, --yolo, --quiet, "--query={prompt}"]
gateway:
  files:
    /dradar-agent/hermes/config.yaml: |
      model:
        provider: custom
        default: "{model}"
        base_url: "{gateway}/v1"
        api_key: "{key}"
      agent:
        reasoning_effort: "{effort}"
      terminal: {home_mode: real}
      auxiliary:
        title_generation: {enabled: false}
      curator: {enabled: false}
      model_catalog: {enabled: false}
      security: {allow_lazy_installs: false, tirith_enabled: false}
