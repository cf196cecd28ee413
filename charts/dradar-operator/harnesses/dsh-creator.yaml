cli: dsh
executable: /dradar-toolkit/bin/dsh
env:
  DRADAR_PRESET: cordis
  DSH_HOME: /dradar-agent/dsh
  DSH_PERMISSION_MODE: danger-full-access
args: [--profile, web, --patch, /dradar-toolkit/one-task.yml]
transcripts: /dradar-agent/dsh/sessions
gateway:
  env:
    DRADAR_GATEWAY_URL: "{gateway}/v1"
    DRADAR_GATEWAY_KEY: "{key}"
    DRADAR_MODEL: "{model}"
    DRADAR_EFFORT: "{effort}"
