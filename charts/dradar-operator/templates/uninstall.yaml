# This Job stops the campaigns while the operator can still store and upload their results. --no-hooks skips it.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "dradar.fullname" . }}-wind-down
  namespace: {{ .Release.Namespace }}
  labels: {{- include "dradar.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 280
  template:
    spec:
      {{- include "dradar.podSpec" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - name: wind-down
          {{- include "dradar.containerSpec" . | nindent 10 }}
          args: [/etc/dradar/settings/settings.json, --wind-down]
          volumeMounts:
            - {name: settings, mountPath: /etc/dradar/settings, readOnly: true}
      volumes:
        - name: settings
          configMap:
            name: {{ include "dradar.fullname" . }}
