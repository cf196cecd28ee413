# The operator polls this ConfigMap every few seconds. It is separate from the settings, whose change causes a restart.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "dradar.fullname" . }}-limits
  namespace: {{ .Release.Namespace }}
  labels: {{- include "dradar.labels" . | nindent 4 }}
data:
  limits.yaml: | {{- toYaml .Values.limits | nindent 4 }}
