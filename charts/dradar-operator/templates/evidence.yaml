{{- if not (or .Values.evidence.existingClaim .Values.evidence.s3.bucket) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{- include "dradar.metadata" . | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.evidence.storageClassName }}
  storageClassName: {{ . | quote }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.evidence.size | quote }}
{{- end }}
