{{- define "dradar.monitoringMetadata" -}}
{{ include "dradar.metadata" . }}
  {{- with .Values.metrics.labels }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
{{- if .Values.metrics.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "dradar.monitoringMetadata" . | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "dradar.selectorLabels" . | nindent 6 }}
  endpoints:
    # honorLabels keeps each metric's namespace label, which is the campaign's namespace, not the operator's.
    - {port: metrics, honorLabels: true}
{{- end }}
{{- if .Values.metrics.alertRules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "dradar.monitoringMetadata" . | nindent 2 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
