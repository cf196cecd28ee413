{{- /* Each file in harnesses/ is the spec of a built-in DRadarHarness. Its `cli` field selects the toolkit image. */}}
{{- $specs := dict }}
{{- range $path, $_ := .Files.Glob "harnesses/*.yaml" }}
  {{- $spec := $.Files.Get $path | fromYaml }}
  {{- with include "dradar.optionalImage" (list $ $spec.cli) }}
    {{- $_ := set $specs (base $path | trimSuffix ".yaml") (set $spec "toolkitImage" .) }}
  {{- end }}
{{- end }}

{{- /* Codex has two harnesses, both configured by .Values.codex. In a DRadarRun, `codex` installs from npm and `codex-toolkit` uses the image. */}}
{{- $image := include "dradar.image" (list . "codex") }}
{{- $toolkitSpec := $specs.codex }}
{{- $_ := merge $toolkitSpec.env .Values.codex.env (dict "NODE_URL" .Values.codex.nodeUrl) }}
{{- $_ := set $toolkitSpec "files" (dict "/dradar-agent/codex-home/config.toml" (.Values.codex.config | default "")) }}
{{- $npmSpec := omit (deepCopy $toolkitSpec) "toolkitImage" }}
{{- $_ := set $npmSpec.gateway "toolkit" (pick $toolkitSpec "executable" "path" | merge (dict "image" $image)) }}
{{- $_ := set $npmSpec "install" (.Files.Get "files/install-codex.sh") }}
{{- $_ := set $npmSpec "path" (list "/dradar-agent/node/bin") }}
{{- $_ := set $npmSpec "executable" "/dradar-agent/codex/node_modules/.bin/codex" }}
{{- $_ := set $specs "codex" $npmSpec }}
{{- $_ := set $specs "codex-toolkit" $toolkitSpec }}

{{- range $name, $spec := $specs }}
---
apiVersion: dradar.dev/v1alpha1
kind: DRadarHarness
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "dradar.labels" $ | nindent 4 }}
spec: {{- toYaml $spec | nindent 2 }}
{{- end }}
