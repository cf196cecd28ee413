{{/* The name of the release's namespaced objects, truncated so that a suffix still fits in 63 characters. */}}
{{- define "dradar.fullname" -}}
{{- contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name "operator") | trunc 50 | trimSuffix "-" }}
{{- end }}

{{- define "dradar.selectorLabels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "dradar.labels" -}}
{{ include "dradar.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "dradar.metadata" -}}
name: {{ include "dradar.fullname" . }}
namespace: {{ .Release.Namespace }}
labels: {{- include "dradar.labels" . | nindent 2 }}
{{- end }}

{{/* The reference of an image, given (list $ NAME). Empty if neither images.NAME nor images.registry is set. */}}
{{- define "dradar.optionalImage" -}}
{{- $root := first . }}
{{- $images := $root.Values.images }}
{{- if get $images (last .) }}
{{- get $images (last .) }}
{{- else if $images.registry }}
{{- printf "%s/dradar-%s:%s" (trimSuffix "/" $images.registry) (last .) ($images.tag | default $root.Chart.AppVersion | toString) }}
{{- end }}
{{- end }}

{{/* Like dradar.optionalImage, but fails if the reference is empty. */}}
{{- define "dradar.image" -}}
{{- include "dradar.optionalImage" . | required "set images.registry to the registry that `hack/images --registry` pushed the images to" }}
{{- end }}

{{/* The content of the operator's settings.json. */}}
{{- define "dradar.settings" -}}
{{- $taskPods := set (deepCopy .Values.taskPods) "sidecarImage" (include "dradar.image" (list . "sidecar")) }}
{{- if .Values.dradar.ignoreExecutionEnvironment }}
{{- fail "dradar.ignoreExecutionEnvironment was removed: new tasks now run the image that execution_environment names. Delete the value, or pass --set dradar.ignoreExecutionEnvironment=false. Existing tasks keep their image." }}
{{- end }}
{{- $settings := pick .Values "watchNamespaces" }}
{{- $_ := set $settings "dradar" (omit .Values.dradar "ignoreExecutionEnvironment") }}
{{- $_ := set $settings "toolboxImage" (include "dradar.optionalImage" (list . "toolbox")) }}
{{- $_ := set $settings "embedderImage" (include "dradar.optionalImage" (list . "embedder")) }}
{{- $_ := set $settings "taskPods" $taskPods }}
{{- if .Values.network.isolate }}
{{- $_ := set $settings "network" (omit .Values.network "isolate") }}
{{- end }}
{{- if .Values.evidence.s3.bucket }}
{{- $_ := set $settings "s3" (omit .Values.evidence.s3 "credentialsSecret") }}
{{- end }}
{{- $location := dict "namespace" .Release.Namespace "service" (include "dradar.fullname" .) }}
{{- merge $settings $location (dict "evidenceDir" "/evidence" "tlsDir" "/etc/dradar/tls") | toPrettyJson }}
{{- end }}

{{/* The Pod fields that the operator, the egress proxy and the uninstall Job share. */}}
{{- define "dradar.podSpec" -}}
serviceAccountName: {{ include "dradar.fullname" . }}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault
{{- range $key, $value := pick .Values.operator "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- with .Values.images.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- end }}

{{/* The container fields that the operator and the uninstall Job share. */}}
{{- define "dradar.containerSpec" -}}
image: {{ include "dradar.image" (list . "operator") | quote }}
resources: {{- toYaml .Values.operator.resources | nindent 2 }}
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities:
    drop: [ALL]
{{- end }}
