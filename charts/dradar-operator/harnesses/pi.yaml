cli: pi
executable: /dradar-toolkit/bin/pi
env:
  PI_CODING_AGENT_DIR: /dradar-agent/pi
  PI_OFFLINE: "1"
args: [--print, --mode, json, --provider, gateway, --model, "{model}", "{effortArgs}"]
transcripts: /dradar-agent/pi/sessions
signals:
  - {means: Failure, type: turn_end, field: message.errorMessage}
gateway:
  # There are two providers because Pi always sends an effort for a model that has `reasoning: true`.
  effortArgs: [--provider, gateway-reasoning, --thinking, "{effort}"]
  files:
    /dradar-agent/pi/models.json: |
      {
        "providers": {
          "gateway": {
            "baseUrl": "{gateway}/v1", "api": "openai-responses", "apiKey": "{key}",
            "models": [{"id": "{model}"}]
          },
          "gateway-reasoning": {
            "baseUrl": "{gateway}/v1", "api": "openai-responses", "apiKey": "{key}",
            "models": [{"id": "{model}", "reasoning": true, "thinkingLevelMap": {"xhigh": "xhigh", "max": "max"}}]
          }
        }
      }
