cli: oh-my-pi
executable: /dradar-toolkit/bin/omp
env:
  PI_CODING_AGENT_DIR: /dradar-agent/omp
  # The directory for logs and state. The CLI joins this path to HOME, which may not be writable by the task's user.
  PI_CONFIG_DIR: ../../../../../../../../dradar-agent/omp
args: [--print, --mode=json, --auto-approve, --allow-home, --no-title, "--model=gateway/{model}", "{effortArgs}"]
transcripts: /dradar-agent/omp/sessions
signals:
  - {means: Failure, type: turn_end, field: message.errorMessage}
gateway:
  effortArgs: ["--model=gateway-reasoning/{model}", "--thinking={effort}"]
  files:
    /dradar-agent/omp/models.yml: |
      providers:
        gateway:
          baseUrl: "{gateway}/v1"
          api: openai-completions
          apiKey: "{key}"
          models: [{id: "{model}"}]
        gateway-reasoning:
          baseUrl: "{gateway}/v1"
          api: openai-completions
          apiKey: "{key}"
          models: [{id: "{model}", reasoning: true}]
