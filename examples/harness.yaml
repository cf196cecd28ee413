# A harness for your own agent, installed from a Git commit. Use it in a DRadarEval: harnesses: [codex, my-agent]
apiVersion: dradar.dev/v1alpha1
kind: DRadarHarness
metadata:
  name: my-agent
spec:
  cli: my-agent
  source:
    url: https://git.example.com/team/my-agent.git
    commit: 0123456789abcdef0123456789abcdef01234567
  install: |
    cp /dradar-agent/source/my-agent /dradar-agent/my-agent
    chmod +x /dradar-agent/my-agent
  executable: /dradar-agent/my-agent
  args: [run, --model, "{model}", "{effortArgs}"] # the prompt is written to stdin
  gateway:
    effortArgs: [--effort, "{effort}"]
    env:
      OPENAI_BASE_URL: "{gateway}/v1"
      OPENAI_API_KEY: "{key}"
