apiVersion: v1
kind: ConfigMap
metadata: {{- include "dradar.metadata" . | nindent 2 }}
data:
  settings.json: {{ include "dradar.settings" . | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "dradar.metadata" . | nindent 2 }}
spec:
  replicas: 1
  # The evidence volume may be ReadWriteOnce. Running agents continue while the operator is down.
  strategy:
    type: Recreate
  selector:
    matchLabels: {{- include "dradar.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "dradar.labels" . | nindent 8 }}
      annotations:
        checksum/settings: {{ include "dradar.settings" . | sha256sum }}
    spec:
      {{- include "dradar.podSpec" . | nindent 6 }}
      containers:
        - name: operator
          {{- include "dradar.containerSpec" . | nindent 10 }}
          args: [/etc/dradar/settings/settings.json]
          {{- with .Values.operator.env }}
          env:
            {{- range $name, $value := . }}
            - {name: {{ $name | quote }}, value: {{ $value | quote }}}
            {{- end }}
          {{- end }}
          {{- with .Values.evidence.s3.credentialsSecret }}
          envFrom:
            - secretRef: {name: {{ . | quote }}}
          {{- end }}
          ports:
            - {name: sidecars, containerPort: 7443}
            - {name: evidence, containerPort: 8443}
            - {name: metrics, containerPort: 9090}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 10
            periodSeconds: 20
          volumeMounts:
            - {name: settings, mountPath: /etc/dradar/settings, readOnly: true}
            - {name: tls, mountPath: /etc/dradar/tls, readOnly: true}
            - {name: evidence, mountPath: /evidence}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: scratch
          emptyDir: {}
        - name: settings
          configMap:
            name: {{ include "dradar.fullname" . }}
        - name: tls
          secret:
            secretName: {{ .Values.operator.tlsSecret | default (include "dradar.fullname" .) }}
            defaultMode: 0440
        - name: evidence
          {{- if .Values.evidence.s3.bucket }}
          emptyDir: {}
          {{- else }}
          persistentVolumeClaim:
            claimName: {{ .Values.evidence.existingClaim | default (include "dradar.fullname" .) }}
          {{- end }}
