# A patch for DSH's web profile, the only profile with presets. It runs one task through the gateway and disables the servers.
- {id: web-startup, disabled: true}
- {id: webserver, disabled: true}
- {id: web-runtime, disabled: true}
- {id: api-gateway, disabled: true}
- {id: directory-picker, disabled: true}
- {id: client-hmr, disabled: true}
- {id: modules, disabled: true}
- {id: connection, disabled: true}
- {id: session-log-download, disabled: true}
- {id: session-title-llm, disabled: true}
- {id: session-telemetry-otel, disabled: true}
- {id: llm-deepseek, disabled: true}

- id: llm-pi-ai
  config:
    providers:
      gateway:
        api: openai-completions
        baseURL: !!js process.env.DRADAR_GATEWAY_URL
        apiKeyEnv: DRADAR_GATEWAY_KEY
        reasoning: !!js "process.env.DRADAR_EFFORT ? 'high' : undefined"
        compat: {supportsDeveloperRole: false}
        models:
          - id: !!js process.env.DRADAR_MODEL
            # Defines a single level, `high`, whose value in requests is DRADAR_EFFORT.
            reasoningEfforts: !!js "process.env.DRADAR_EFFORT ? {high: process.env.DRADAR_EFFORT} : false"

- id: agent-default-model
  config:
    provider: gateway
    model: !!js process.env.DRADAR_MODEL

- insert:
    - id: one-task
      name: /dradar-toolkit/one-task.mjs
      config:
        preset: !!js process.env.DRADAR_PRESET
